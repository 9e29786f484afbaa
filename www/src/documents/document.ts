export interface Document {
  title: string
  /** What is sent. */
  file: File
  /** What was left out, if anything. */
  note?: string
}

export interface Extracted {
  text: string
  note?: string
}

/** Its message and suggestion are written for the user. */
export class DocumentError extends Error {
  constructor(
    message: string,
    readonly suggestion: string,
  ) {
    super(message)
  }
}
