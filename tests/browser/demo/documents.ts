import { describe, expect, test } from 'vitest'
import { analyzeAtOnce, behindNetwork, button, historyRow, keptOffline, open, pick } from './rig'
import { readReport, setOptions, shows, start } from './rig'
import { pdfOf, wordFile } from './sample-files'

describe('documents', () => {
  test('PDF and Word are read by libraries that load on demand, and then work offline', async () => {
    const network = await behindNetwork()
    const page = await open(network.url)
    await keptOffline(page)
    expect(network.paths.filter((path) => /pdf|word|bcmap/.test(path))).toEqual([])

    const pdf = pdfOf(['Otters', '', 'Otters hunt in moun-', 'tain streams.'], [], ['东京'])
    const fromPdf = await analyzeAtOnce(page, 'otters.PDF', pdf)
    const pdfWords = { otters: 2, hunt: 1, in: 1, mountain: 1, streams: 1, 东京: 1 }
    expect([Object.fromEntries(fromPdf.index), fromPdf.totals[2]]).toEqual([pdfWords, '3'])
    await page.getByText('This report leaves out 1 of its 3 pages').waitFor()
    const fromWord = await analyzeAtOnce(page, 'otters.docx', await wordFile())
    expect(Object.fromEntries(fromWord.index)).toEqual({ otters: 3, eels: 2, hunt: 1, café: 1, mostly: 1 })

    network.break('refusing')
    await page.reload()
    await start(page, 'offline.docx', await wordFile())
    await start(page, 'offline.pdf', pdf)
    network.state = 'up'
    expect(await readReport(page)).toEqual(fromPdf)
  })

  test('each file that cannot be read gets its own reason, and the offer of another in place of Retry', async () => {
    const page = await open()
    for (const [name, content, reason] of [
      ['letter.rtf', String.raw`{\rtf1\ansi Dear Sir}`, 'letter.rtf is an RTF document'],
      ['misnamed.txt', pdfOf(['Otters']), 'misnamed.txt is a PDF document'],
      ['empty.pdf', '', 'empty.pdf is empty'],
      ['<img src=x>.png', Buffer.from('89504e470d0a1a0a00', 'hex'), '<img src=x>.png is an image'],
    ]) {
      await start(page, name, content)
      await page.getByRole('alert').filter({ hasText: reason }).waitFor()
      expect(await button(page, 'Retry').count()).toBe(0)
    }
    await Promise.all([page.waitForEvent('filechooser'), button(page, 'Choose another document').click()])

    for (const [name, content, reason] of [
      ['scan.pdf', pdfOf([]), 'There is no text in scan.pdf'],
      ['cut.pdf', '%PDF-1.4\n', 'cut.pdf cannot be read as a PDF document'],
      ['cut.docx', 'PK', 'cut.docx cannot be read as a Word document'],
    ]) {
      await pick(page, name, content)
      await page.getByRole('alert').filter({ hasText: reason }).waitFor()
    }
  })

  test('every file of a drop gets a report, wherever on the page it lands', async () => {
    const page = await open()
    await setOptions(page)
    const dataTransfer = await page.evaluateHandle(() => {
      const transfer = new DataTransfer()
      for (const name of ['dropped one.txt', 'dropped two.txt']) transfer.items.add(new File(['Otters hunt.'], name))
      return transfer
    })
    await page.getByRole('heading', { level: 1 }).dispatchEvent('drop', { dataTransfer })
    await page.getByText('2 reports were started').waitFor()
    await shows(page, 'Job', 'completed')
    for (const name of ['dropped one', 'dropped two']) await historyRow(page, name).getByText('completed').waitFor()
  })
})
