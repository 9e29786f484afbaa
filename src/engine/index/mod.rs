//! The cache as a whole: the list of what it holds, its limits, and the work that is left in it.

mod background;
mod eviction;
mod row;
mod rows;

pub use self::background::BackgroundWork;
pub use self::eviction::evict;
pub use self::row::Need;
pub use self::rows::Index;
