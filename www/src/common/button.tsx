import type { ComponentProps, ReactElement } from 'react'

type Props = Omit<ComponentProps<'button'>, 'onClick'> & { onClick?: () => void }

/** A button that ignores the second click of a double click, which may be meant for a button that was here before. */
export function Button({ onClick, ...props }: Props): ReactElement {
  return (
    <button
      type="button"
      className="button"
      {...props}
      onClick={(event) => (event.detail > 1 ? event.preventDefault() : onClick?.())}
    />
  )
}
