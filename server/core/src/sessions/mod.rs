//! Publishing to sessions, over HTTP or through a folder.

mod folder;
mod publish;

pub use folder::SessionsFolder;
pub use publish::Sessions;
