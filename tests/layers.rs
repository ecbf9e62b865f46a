//! A folder of `src` uses its own layer and those below.

use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up, as in `docs/architecture.md`.
const LAYERS: [&[&str]; 8] = [
    &["error", "numerics"],
    &["data", "formula"],
    &["statistics", "prior", "likelihood", "posterior", "predict"],
    &["model"],
    &["inference", "dynamic"],
    &["answers"],
    &["regression"],
    &["saved", "datafusion"],
];

fn layer_of(folder: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&folder))
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    if path.is_file() {
        return vec![path.to_owned()];
    }
    let entries = fs::read_dir(path).unwrap();
    entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect()
}

/// The first name of each path from the crate's root, in a file that is so many modules deep.
fn roots_named(code: &str, depth: usize) -> Vec<&str> {
    let by_parents = "super::".repeat(depth);
    let mut roots = Vec::new();
    for line in code.lines().filter(|line| !line.trim_start().starts_with("//")) {
        let mut paths: Vec<&str> = line.split("crate::").skip(1).collect();
        // Indented, `super` may be a module within the file.
        if !line.starts_with(' ') {
            paths.extend(line.split(by_parents.as_str()).skip(1));
        }
        for path in paths {
            roots.extend(path.split(|c: char| !c.is_alphanumeric() && c != '_').next());
        }
    }
    roots
}

/// A path through one of the root's re-exports would hide its layer, so it is a fault too.
fn faults(code: &str, depth: usize, layer: usize) -> Vec<&str> {
    let mut roots = roots_named(code, depth);
    roots.retain(|root| layer_of(root).is_none_or(|used| used > layer));
    roots
}

#[test]
fn no_folder_uses_a_higher_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for file in files_under(&source) {
        let within = file.strip_prefix(&source).unwrap().with_extension("");
        let folder = within.iter().next().unwrap().to_str().unwrap();
        if folder == "lib" {
            continue;
        }
        let layer = layer_of(folder).unwrap_or_else(|| panic!("{folder} is in no layer"));
        let depth = within.iter().filter(|&part| part != "mod").count();
        let code = fs::read_to_string(&file).unwrap();
        for root in faults(&code, depth, layer) {
            found.push(format!("{} uses crate::{root}", within.display()));
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn the_check_sees_each_way_up() {
    let core = layer_of("posterior").unwrap();
    assert!(faults("use crate::data::Table;\n// crate::regression", 2, core).is_empty());
    assert_eq!(faults("let fit = crate::regression::fit();", 2, core), ["regression"]);
    assert_eq!(faults("use super::super::answers::plot;", 2, core), ["answers"]);
    assert_eq!(faults("use crate::Fit;", 2, core), ["Fit"]);
}
