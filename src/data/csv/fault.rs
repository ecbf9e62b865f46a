//! What a part of the reader can say about a fault, before the file and the column are added.

/// A line, and what is wrong there.
pub(super) struct RecordFault {
    pub line: u64,
    pub reason: String,
}
