import { PaperclipProvider } from 'paperclip-client/react'

export default function Layout({ children }) {
  return (
    <html lang="en">
      <body>
        <PaperclipProvider baseUrl={process.env.PAPERCLIP_URL} scope="me">
          {children}
        </PaperclipProvider>
      </body>
    </html>
  )
}
