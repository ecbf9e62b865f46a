//! The quick way through a block of lines in which nothing needs a second look.
//!
//! Rows are plain if each is one line with the right number of cells, each cell is of the type that
//! its column has had so far, and none has a word such as "total". Such a block needs nothing from
//! the rows before it, so any thread can parse it. Every other block is read record by record, and
//! only that way finds faults. The two give the same values.
//!
//! A number's parser also finds where its cell ends. That takes a fifth less time than splitting the
//! line first, even with `simd-csv`.

use memchr::{memchr_iter, memchr2};

use super::cells::{ColumnReader, unpadded};
use super::totals::{Running, is_summary_label};

/// What each row must look like.
pub(super) struct RowPattern {
    separator: u8,
    cells: Vec<CellPattern>,
    /// They have what the earlier rows showed, and none of their values.
    readers: Vec<ColumnReader>,
}

struct CellPattern {
    role: CellRole,
    /// The separator, or the line break.
    ending: u8,
    /// Its one reader, if that takes bare numbers.
    of_numbers: Option<usize>,
}

/// What becomes of one cell of each row.
#[derive(Clone)]
pub(super) enum CellRole {
    /// It goes to the readers with these indices, which may be none.
    Read(Vec<usize>),
    /// It has to be empty.
    Spare,
}

pub(super) struct PlainRows {
    pub count: usize,
    pub readers: Vec<ColumnReader>,
    /// One for each reader.
    pub sums: Vec<Running>,
}

/// A cell at the start of some text.
struct Cell<'a> {
    text: &'a str,
    /// With its quotes and padding.
    length: usize,
}

impl RowPattern {
    pub fn new(separator: u8, roles: &[CellRole], readers: &[ColumnReader]) -> Self {
        let cell = |(position, role): (usize, &CellRole)| CellPattern {
            role: role.clone(),
            ending: if position + 1 < roles.len() { separator } else { b'\n' },
            of_numbers: role.only_reader().filter(|&k| readers[k].takes_bare_numbers()),
        };
        Self {
            separator,
            cells: roles.iter().enumerate().map(cell).collect(),
            readers: readers.iter().map(|reader| reader.with_room(0)).collect(),
        }
    }

    /// Whether these readers have learned nothing that the pattern's have not.
    pub fn is_up_to(&self, readers: &[ColumnReader]) -> bool {
        self.readers.iter().zip(readers).all(|(own, other)| own.reads_like(other))
    }

    /// `None` unless the block is whole lines of plain rows.
    pub fn parse(&self, block: &[u8]) -> Option<PlainRows> {
        let text = str::from_utf8(block).ok().filter(|text| text.ends_with('\n'))?;
        let count = memchr_iter(b'\n', block).count();
        let mut readers: Vec<_> = self.readers.iter().map(|own| own.with_room(count)).collect();
        let mut start = 0;
        for _ in 0..count {
            start = self.parse_row(text, start, &mut readers)?;
        }
        let has_summary = readers.iter().flat_map(ColumnReader::texts).any(is_summary_label);
        if has_summary || !self.is_up_to(&readers) {
            return None;
        }
        let sums = readers.iter().map(|reader| Running::of(reader.numbers())).collect();
        Some(PlainRows { count, readers, sums })
    }

    /// Gives the start of the next row.
    #[inline]
    fn parse_row(&self, text: &str, mut at: usize, readers: &mut [ColumnReader]) -> Option<usize> {
        let mut is_filled = false;
        for cell in &self.cells {
            let rest = &text.as_bytes()[at..];
            if let Some(reader) = cell.of_numbers
                && let Some(length) = readers[reader].push_leading_number(rest, cell.ending)
            {
                is_filled = true;
                at += length + 1;
                continue;
            }
            let found = self.leading_cell(&text[at..])?;
            if rest[found.length] != cell.ending || !cell.role.takes(found.text, readers) {
                return None;
            }
            is_filled |= !found.text.is_empty();
            at += found.length + 1;
        }
        is_filled.then_some(at)
    }

    /// `None` if it has a line break within its quotes.
    #[inline]
    fn leading_cell<'a>(&self, rest: &'a str) -> Option<Cell<'a>> {
        let Some(quoted) = rest.strip_prefix('"') else {
            let length = memchr2(self.separator, b'\n', rest.as_bytes())?;
            return Some(Cell { text: unpadded(&rest[..length]), length });
        };
        let inner = memchr2(b'"', b'\n', quoted.as_bytes())?;
        let is_closed = quoted.as_bytes()[inner] == b'"';
        is_closed.then(|| Cell { text: unpadded(&quoted[..inner]), length: inner + 2 })
    }
}

impl CellRole {
    fn only_reader(&self) -> Option<usize> {
        match self {
            Self::Read(own) if own.len() == 1 => Some(own[0]),
            _ => None,
        }
    }

    /// Hands a cell to its readers, and says whether it was plain.
    #[inline]
    fn takes(&self, text: &str, readers: &mut [ColumnReader]) -> bool {
        // A fault is found again, with its line, when the block is read by records.
        const NO_LINE: u64 = 0;
        match self {
            Self::Spare => text.is_empty(),
            Self::Read(own) if own.is_empty() => !is_summary_label(text),
            Self::Read(own) => own.iter().all(|&k| readers[k].push(text, NO_LINE).is_ok()),
        }
    }
}
