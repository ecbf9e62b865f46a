//! The text that records are read from, and the way round them for blocks of plain rows.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::Arc;

use super::blocks::Blocks;
use super::plain::{PlainRows, RowPattern};
use crate::data::ahead::{Ahead, spare_threads};

/// The longest record. It bounds the memory that a file of one line, or a stray quote, can take.
const MAX_RECORD_BYTES: usize = 8 << 20;

/// So many blocks wait for each spare thread, which keeps it busy while the caller fits a batch.
const BLOCKS_A_THREAD: usize = 6;

pub(super) struct Text {
    blocks: Blocks,
    waiting: VecDeque<Waiting>,
    /// The block that is being given out, and how much of it has been.
    current: Arc<Vec<u8>>,
    offset: usize,
    /// The bytes of all blocks that have been given out.
    given: u64,
    /// How many more the record may take.
    allowance: usize,
    stage: Stage,
}

/// A block that has been read ahead.
struct Waiting {
    block: Arc<Vec<u8>>,
    pattern: Arc<RowPattern>,
    rows: Ahead<Option<PlainRows>>,
}

#[derive(PartialEq)]
enum Stage {
    InFile,
    /// A newline is added, so that the last record has one too and its line can be counted.
    InLastNewline,
    Ended,
}

impl Waiting {
    fn new(block: Arc<Vec<u8>>, pattern: &Arc<RowPattern>) -> Self {
        let own_block = block.clone();
        let own_pattern = pattern.clone();
        let rows = Ahead::start(move || own_pattern.parse(&own_block));
        Self { block, pattern: pattern.clone(), rows }
    }
}

impl Text {
    pub fn new(decoded: Box<dyn Read>) -> Self {
        Self {
            blocks: Blocks::new(decoded),
            waiting: VecDeque::new(),
            current: Arc::default(),
            offset: 0,
            given: 0,
            allowance: 0,
            stage: Stage::InFile,
        }
    }

    pub fn start_record(&mut self) {
        self.allowance = MAX_RECORD_BYTES;
    }

    pub fn has_ended(&self) -> bool {
        self.stage == Stage::Ended
    }

    /// Whether a reader that has used so many bytes has come to the end of a block.
    #[inline]
    pub fn is_between_blocks(&self, used: u64) -> bool {
        used == self.given && self.offset == self.current.len()
    }

    /// The rows of the next block if they are plain. If not, that block is the next to be read.
    pub fn take_plain(&mut self, pattern: &Arc<RowPattern>) -> io::Result<Option<PlainRows>> {
        while self.waiting.len() <= BLOCKS_A_THREAD * spare_threads() {
            let block = self.blocks.next()?;
            if block.is_empty() {
                break;
            }
            self.waiting.push_back(Waiting::new(Arc::new(block), pattern));
        }
        let Some(next) = self.waiting.pop_front() else { return Ok(None) };
        let is_current = Arc::ptr_eq(&next.pattern, pattern);
        let rows = if is_current { next.rows.finish() } else { pattern.parse(&next.block) };
        if rows.is_none() {
            self.current = next.block;
            self.offset = 0;
        }
        Ok(rows)
    }

    fn start_next_block(&mut self) -> io::Result<()> {
        self.offset = 0;
        self.current = match self.waiting.pop_front() {
            Some(next) => next.block,
            None => Arc::new(self.blocks.next()?),
        };
        if self.current.is_empty() {
            if self.stage == Stage::InFile {
                self.current = Arc::new(b"\n".to_vec());
                self.stage = Stage::InLastNewline;
            } else {
                self.stage = Stage::Ended;
            }
        }
        Ok(())
    }
}

impl Read for Text {
    /// It never reads past the end of a block.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.allowance == 0 {
            return Err(io::Error::other(format!(
                "the row is longer than the limit of {} MB; is a quote never closed, or are the \
                 line breaks missing?",
                MAX_RECORD_BYTES >> 20
            )));
        }
        if self.offset == self.current.len() {
            self.start_next_block()?;
        }
        let count = (&self.current[self.offset..]).read(buffer)?;
        self.offset += count;
        self.given += count as u64;
        self.allowance = self.allowance.saturating_sub(count);
        Ok(count)
    }
}
