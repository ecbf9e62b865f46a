//! A file's text, as UTF-8 with one kind of line break, in blocks of whole lines.

use std::io::{self, Read};
use std::ops::RangeInclusive;

use memchr::{memchr_iter, memrchr};

/// Blocks double from a size that holds a usual header to one that still fits a near cache.
const BLOCK_BYTES: RangeInclusive<usize> = 1 << 12..=1 << 17;

pub(super) struct Blocks {
    decoded: Box<dyn Read>,
    /// The start of the line that the last block stopped short of.
    begun: Vec<u8>,
    size: usize,
    is_after_return: bool,
}

impl Blocks {
    pub fn new(decoded: Box<dyn Read>) -> Self {
        Self { decoded, begun: Vec::new(), size: *BLOCK_BYTES.start(), is_after_return: false }
    }

    /// It is empty at the end of the file. A line that is longer than a block comes in parts.
    pub fn next(&mut self) -> io::Result<Vec<u8>> {
        let mut block = Vec::with_capacity(self.begun.len() + self.size);
        block.append(&mut self.begun);
        let start = block.len();
        self.decoded.by_ref().take(self.size as u64).read_to_end(&mut block)?;
        self.size = (2 * self.size).min(*BLOCK_BYTES.end());
        self.unify_line_breaks(&mut block, start);
        if let Some(last) = memrchr(b'\n', &block) {
            self.begun.extend(block.drain(last + 1..));
        }
        Ok(block)
    }

    /// Turns CRLF and CR into LF, from `start` on.
    fn unify_line_breaks(&mut self, block: &mut Vec<u8>, start: usize) {
        if self.is_after_return && block.get(start) == Some(&b'\n') {
            block.remove(start);
        }
        self.is_after_return = block.last() == Some(&b'\r');
        let mut returns = memchr_iter(b'\r', block).peekable();
        if returns.peek().is_none() {
            return;
        }
        let mut unified = Vec::with_capacity(block.len());
        let mut copied = 0;
        for position in returns {
            unified.extend_from_slice(&block[copied..position]);
            if block.get(position + 1) != Some(&b'\n') {
                unified.push(b'\n');
            }
            copied = position + 1;
        }
        unified.extend_from_slice(&block[copied..]);
        *block = unified;
    }
}
