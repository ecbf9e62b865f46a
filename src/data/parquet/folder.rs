//! The files under a folder, and the columns that their paths give them.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use percent_encoding::percent_decode_str;

use crate::data::{Column, Kind, Moment, check_is_file, spelling};
use crate::error::{Error, Result};

/// How Hive, Spark and Arrow write a missing value in a path.
const MISSING: &str = "__HIVE_DEFAULT_PARTITION__";

/// The logs of table formats that leave old files in place, and what each format is called.
const LOGS: [(&str, &str); 2] = [("_delta_log", "Delta Lake"), (".hoodie", "Hudi")];

/// A file, and the partitions that its path puts it in.
#[derive(Clone, Debug)]
pub(super) struct ListedFile {
    pub path: PathBuf,
    pub partitions: Vec<Partition>,
}

/// A folder named `key=value`.
#[derive(Clone, Debug)]
pub(super) struct Partition {
    pub key: String,
    /// It is empty if it is missing.
    value: String,
    /// The type of all the key's values.
    value_type: ValueType,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum ValueType {
    Number,
    Date,
    Flag,
    Text,
}

impl ValueType {
    fn of(value: &str) -> Self {
        // A number would not have been written with a leading zero.
        let is_padded = matches!(value.as_bytes(), [b'0', b'0'..=b'9', ..]);
        if !is_padded && value.parse().is_ok_and(f64::is_finite) {
            Self::Number
        } else if Moment::parse(value).is_some() {
            Self::Date
        } else if spelling::flag(value).is_some() {
            Self::Flag
        } else {
            Self::Text
        }
    }
}

impl Partition {
    fn of_folder(name: &str) -> Option<Self> {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (key, value) = name.split_once('=')?;
        let value = if value == MISSING { String::new() } else { decoded(value) };
        Some(Self { key: decoded(key), value_type: ValueType::of(&value), value })
    }

    pub fn column(&self, kind: Kind, rows: usize) -> Column {
        let labels = |text: &str| Column::Labels(std::iter::repeat_n(text, rows).collect());
        let number = spelling::number(&self.value);
        match (self.value_type, kind) {
            (ValueType::Flag, _) => Column::Flags(vec![spelling::flag(&self.value); rows]),
            (ValueType::Text, Kind::Numbers) if number.is_none() => labels(&self.value),
            (ValueType::Text, Kind::Any | Kind::Labels) => labels(&self.value),
            (_, Kind::Labels) => labels(&spelling::standard_value(&self.value)),
            _ => Column::Numbers(vec![number.unwrap_or(f64::NAN); rows]),
        }
    }
}

/// The file itself, or those under a folder in the order of their paths.
pub(super) fn list(root: &Path) -> Result<Vec<ListedFile>> {
    if root.is_dir() {
        // A subfolder of such a table has its deleted rows too.
        let whole = root.canonicalize().map_err(|error| Error::io(root, error))?;
        whole.ancestors().try_for_each(check_has_no_log)?;
    }
    let mut parts = Vec::new();
    add_files(ListedFile { path: root.to_owned(), partitions: Vec::new() }, &mut parts)?;
    share_types(&mut parts);
    Ok(parts)
}

fn check_has_no_log(folder: &Path) -> Result<()> {
    let Some((log, format)) = LOGS.iter().find(|(log, _)| folder.join(log).is_dir()) else {
        return Ok(());
    };
    let reason = format!(
        "it is a {format} table, and only its {log} says which files hold rows that have been \
         deleted; export it as plain Parquet, or pass its reader's batches to Arrow"
    );
    Err(Error::data(folder.display(), reason))
}

fn add_files(place: ListedFile, parts: &mut Vec<ListedFile>) -> Result<()> {
    if !place.path.is_dir() {
        check_is_file(&place.path)?;
        parts.push(place);
        return Ok(());
    }
    check_has_no_log(&place.path)?;
    let failed = |error| Error::io(&place.path, error);
    let mut entries = Vec::new();
    for entry in place.path.read_dir().map_err(failed)? {
        entries.push(entry.map_err(failed)?.file_name());
    }
    entries.sort();
    for entry in entries {
        let name = entry.to_string_lossy();
        let mut inner = ListedFile { path: place.path.join(&entry), ..place.clone() };
        let partition = Partition::of_folder(&name).filter(|_| inner.path.is_dir());
        if partition.is_some() || !name.starts_with(['.', '_']) {
            inner.partitions.extend(partition);
            add_files(inner, parts)?;
        }
    }
    Ok(())
}

/// Gives each key one type, which is text if its values differ in type.
fn share_types(parts: &mut [ListedFile]) {
    let mut types: HashMap<String, ValueType> = HashMap::default();
    let partitions = parts.iter().flat_map(|part| &part.partitions);
    for partition in partitions.filter(|partition| !partition.value.is_empty()) {
        let shared = types.entry(partition.key.clone()).or_insert(partition.value_type);
        if *shared != partition.value_type {
            *shared = ValueType::Text;
        }
    }
    for partition in parts.iter_mut().flat_map(|part| &mut part.partitions) {
        partition.value_type = types.get(&partition.key).copied().unwrap_or(ValueType::Text);
    }
}
