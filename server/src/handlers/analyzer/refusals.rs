//! What the analyzer tells a user whose document it cannot read.

use paperclip_analysis::{NotText, OutOfMemory};
use paperclip_core::{Error, ErrorCode};

/// Tells an app that a retry cannot help, and that the user needs another file.
const UNREADABLE: &str = "UNREADABLE_DOCUMENT";

const CHOOSE_TEXT: &str = "Choose a document that has text in it.";

pub fn not_text(name: &str, found: NotText) -> Error {
    match found {
        NotText::Document(extension) => unreadable(
            format!("{name} is {}, which the analyzer cannot read.", describe_document(extension)),
            "Open it, save it as plain text, and choose that file.",
        ),
        NotText::Image(extension) => unreadable(
            format!("{name} is an image ({}), and the analyzer reads only text.", extension.to_uppercase()),
            "If it shows a page, run text recognition (OCR) on it first.",
        ),
        NotText::OtherFormat(extension) => unreadable(
            format!("{name} is in the format {}, and the analyzer reads only text.", extension.to_uppercase()),
            CHOOSE_TEXT,
        ),
        NotText::OtherEncoding => unreadable(
            format!("{name} is not saved as UTF-8, so some of its letters cannot be read."),
            "Save it again with the encoding UTF-8.",
        ),
        NotText::Unknown => unreadable(
            format!("{name} is not a text file."),
            "Choose a text file. If this is one, save it again with the encoding UTF-8.",
        ),
    }
}

fn describe_document(extension: &str) -> String {
    match extension {
        "pdf" => "a PDF document".into(),
        "rtf" => "an RTF document".into(),
        "ps" => "a PostScript document".into(),
        "docx" => "a Word document".into(),
        // Excel and PowerPoint had the same container, and so does a newer file that has a password.
        "doc" => "an older or password-protected Microsoft Office document".into(),
        other => format!("a document in the format {}", other.to_uppercase()),
    }
}

pub fn no_words(names: &[String], bytes: u64) -> Error {
    let message = match names {
        [name] if bytes == 0 => format!("There is nothing to read: {name} is empty."),
        [name] => format!("There are no words in {name}."),
        _ => "There are no words in these files.".into(),
    };
    unreadable(message, CHOOSE_TEXT)
}

pub fn too_varied(_: OutOfMemory) -> Error {
    Error::new(ErrorCode::OutOfMemory, "The text has too many different words or sentences for the analyzer's memory.")
        .suggest("Split the text into smaller jobs.")
}

fn unreadable(message: String, suggestion: &str) -> Error {
    Error::new(ErrorCode::Failed, message).with_reason(UNREADABLE).suggest(suggestion)
}
