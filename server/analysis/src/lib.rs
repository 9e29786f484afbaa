//! Counts, key terms and an extractive summary for text in any script. No I/O, and time linear in the input.

mod analysis;
mod format;
mod prose;
mod reader;
mod summary;
mod terms;
mod vocabulary;

pub use analysis::{Analysis, Quotes, TrendPoint};
pub use format::{NotText, decode};
pub use prose::Prose;
pub use reader::{OutOfMemory, Reader};
pub use terms::Term;

#[cfg(test)]
mod tests;
