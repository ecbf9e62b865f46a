//! Decodes a file's batches ahead of their use, with its columns shared among the spare threads.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::Schema;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader as Reader;

use crate::data::BATCH_ROWS;
use crate::data::ahead::{Ahead, spare_threads};
use crate::data::typed::guarded;

/// Spare threads decode about this many cells at a time. The work comes in bursts, as pages are
/// decompressed, and this is about a page of each of ten columns.
const CELLS_AHEAD: usize = 1 << 20;

/// Readers of the same rows, each in some of the columns.
pub(super) struct Decoding {
    rounds: Vec<Ahead<Result<Round, String>>>,
    batches_a_round: usize,
}

/// Some batches, and their reader unless it has ended.
struct Round {
    batches: Vec<RecordBatch>,
    reader: Option<Reader>,
}

/// The positions that each reader takes. There is one at least, if only to count the rows.
pub(super) fn shares(positions: &[usize]) -> Vec<Vec<usize>> {
    let mut distinct = positions.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    // The caller is busy too, so one thread is left for it.
    let readers = spare_threads().saturating_sub(1).min(distinct.len()).max(1);
    let share = |first: usize| distinct.iter().copied().skip(first).step_by(readers).collect();
    (0..readers).map(share).collect()
}

fn start_round(mut reader: Reader, count: usize) -> Ahead<Result<Round, String>> {
    Ahead::start(move || {
        let batches: Vec<RecordBatch> = guarded(|| reader.by_ref().take(count).collect())?;
        Ok(Round { reader: (batches.len() == count).then_some(reader), batches })
    })
}

impl Decoding {
    /// The readers have so many columns in all.
    pub fn start(readers: Vec<Reader>, columns: usize) -> Self {
        let cells = if spare_threads() > 0 { CELLS_AHEAD } else { 1 };
        let batches_a_round = cells.div_ceil(BATCH_ROWS * columns.max(1));
        let start = |reader| start_round(reader, batches_a_round);
        Self { rounds: readers.into_iter().map(start).collect(), batches_a_round }
    }

    /// The next batches, in all the columns. There are none at the end.
    pub fn next(&mut self) -> Result<Vec<RecordBatch>, String> {
        let mut shares = Vec::new();
        for round in std::mem::take(&mut self.rounds) {
            let Round { batches, reader } = round.finish()?;
            self.rounds.extend(reader.map(|reader| start_round(reader, self.batches_a_round)));
            shares.push(batches);
        }
        let count = shares.first().map_or(0, Vec::len);
        if shares.iter().any(|batches| batches.len() != count) {
            return Err("it is damaged: its columns differ in length".to_owned());
        }
        (0..count).map(|k| side_by_side(shares.iter().map(|batches| &batches[k]))).collect()
    }
}

fn side_by_side<'a>(parts: impl Iterator<Item = &'a RecordBatch>) -> Result<RecordBatch, String> {
    let mut fields = Vec::new();
    let mut columns = Vec::new();
    let mut options = RecordBatchOptions::new();
    for part in parts {
        fields.extend(part.schema_ref().fields().iter().cloned());
        columns.extend_from_slice(part.columns());
        options.row_count = Some(part.num_rows());
    }
    let schema = Arc::new(Schema::new(fields));
    RecordBatch::try_new_with_options(schema, columns, &options).map_err(|error| error.to_string())
}
