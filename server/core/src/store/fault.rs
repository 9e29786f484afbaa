//! How a store fails.

use std::fmt;

pub type StoreError = Box<dyn std::error::Error + Send + Sync>;
pub type Result<T> = std::result::Result<T, StoreError>;

/// A failure that trying again will not mend. Any other [`StoreError`] is taken to pass.
#[derive(Debug, PartialEq, Eq)]
pub enum StoreFault {
    /// There is no room, and nothing was written.
    Full,
    /// Part of one log cannot be read. The text says which.
    Damaged(String),
}

impl StoreFault {
    pub fn of(error: &StoreError) -> Option<&Self> {
        error.downcast_ref()
    }

    pub fn damaged(what: impl fmt::Display) -> StoreError {
        Self::Damaged(what.to_string()).into()
    }

    pub fn is_damage(error: &StoreError) -> bool {
        matches!(Self::of(error), Some(Self::Damaged(_)))
    }
}

impl fmt::Display for StoreFault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full => formatter.write_str("the storage is full"),
            Self::Damaged(what) => write!(formatter, "the storage is damaged: {what}"),
        }
    }
}

impl std::error::Error for StoreFault {}
