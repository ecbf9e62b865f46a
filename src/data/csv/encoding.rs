//! Turns a file into UTF-8.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The detector takes a top-level domain for its hint, and this one stands for Western text. A few
/// bytes fit many encodings, and Windows-1252 is the likeliest.
const WESTERN: &[u8] = b"uk";

/// The bytes read from a file at a time.
const BUFFER_BYTES: usize = 1 << 16;

/// The detector sees this many buffers from the first that is not all ASCII, which is plenty of text.
const BUFFERS_TO_DETECT: usize = 4;

#[derive(Clone, Debug)]
pub(super) enum FileEncoding {
    Named(&'static Encoding),
    /// It is guessed when a byte that is not ASCII first turns up. To look for one beforehand would
    /// take a reading of its own.
    Guessed(Arc<OnceLock<&'static Encoding>>),
}

impl FileEncoding {
    pub fn open(&self, path: &Path) -> io::Result<Box<dyn Read>> {
        let file = File::open(path)?;
        Ok(match self {
            Self::Named(encoding) => decoded(file, encoding, true),
            Self::Guessed(guess) => {
                let guess = guess.clone();
                Box::new(AsciiSoFar { file, path: path.to_owned(), guess, rest: None })
            }
        })
    }
}

/// A byte order mark counts only at the start of a file.
fn decoded(file: File, encoding: &'static Encoding, is_at_start: bool) -> Box<dyn Read> {
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(Some(encoding)).bom_sniffing(is_at_start);
    Box::new(builder.bom_override(true).strip_bom(true).build(file))
}

/// A file that has needed no decoding, until it has a `rest`.
struct AsciiSoFar {
    file: File,
    path: PathBuf,
    guess: Arc<OnceLock<&'static Encoding>>,
    rest: Option<Box<dyn Read>>,
}

impl Read for AsciiSoFar {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(rest) = &mut self.rest {
            return rest.read(buffer);
        }
        let count = self.file.read(buffer)?;
        if buffer[..count].is_ascii() {
            return Ok(count);
        }
        let encoding = match self.guess.get() {
            Some(&known) => known,
            None => guess_encoding(&self.path)?,
        };
        self.guess.get_or_init(|| encoding);
        self.file.seek_relative(-(count as i64))?;
        let is_at_start = self.file.stream_position()? == 0;
        self.rest.insert(decoded(self.file.try_clone()?, encoding, is_at_start)).read(buffer)
    }
}

fn guess_encoding(path: &Path) -> io::Result<&'static Encoding> {
    let mut file = File::open(path)?;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut shown = 0;
    while shown < BUFFERS_TO_DETECT {
        let count = file.read(&mut buffer)?;
        let has_ended = count == 0;
        let is_past_ascii = detector.feed(&buffer[..count], has_ended);
        if has_ended {
            break;
        }
        shown += usize::from(is_past_ascii);
    }
    Ok(detector.guess(Some(WESTERN), Utf8Detection::Allow))
}
