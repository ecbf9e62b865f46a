//! A folder of `src` uses its own layer and those below, and no imports run in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up, as in `docs/architecture.md`.
const LAYERS: [&[&str]; 8] = [
    &["real", "error", "numerics"],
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

/// The names in each path that follows a prefix, with a group in braces taken apart. Only a group's
/// first names are given.
fn names_after<'a>(prefix: &str, code: &'a str) -> Vec<&'a str> {
    let first_name =
        |path: &'a str| path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next();
    let mut names = Vec::new();
    for (start, _) in code.match_indices(prefix) {
        let path = &code[start + prefix.len()..];
        match path.strip_prefix('{').and_then(|group| group.split(';').next()) {
            Some(group) => names.extend(group.split(',').filter_map(first_name)),
            None => names.extend(first_name(path)),
        }
    }
    names
}

/// A file without its comments, its tests, and imports that only its documentation needs.
fn code_of(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let text = text.replace("#[cfg(doc)]\n", "// ");
    let lines: Vec<&str> =
        text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    lines.join("\n")
}

/// For each module of a folder, the others there that it uses: by name, or through what the folder's
/// own file imports from them.
fn uses_within(folder: &Path, path_from_root: &str) -> BTreeMap<String, BTreeSet<String>> {
    let mut members = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        members.insert(path.file_stem().unwrap().to_str().unwrap().to_owned(), path);
    }
    let parent =
        members.remove("mod").or(members.remove("lib")).map(|file| code_of(&file)).unwrap();
    let owner = |name: &str| {
        let gives = |member: &&String| names_after(&format!("{member}::"), &parent).contains(&name);
        members.keys().find(|member| *member == name).or_else(|| members.keys().find(gives))
    };
    let mut uses = BTreeMap::new();
    for (member, path) in &members {
        let mut used = BTreeSet::new();
        for file in files_under(path) {
            let code = code_of(&file);
            let within = file.strip_prefix(folder).unwrap().with_extension("");
            let depth = within.iter().filter(|&part| part != "mod").count();
            let mut names = names_after(&format!(" {}", "super::".repeat(depth)), &code);
            names.extend(names_after(path_from_root, &code));
            used.extend(names.into_iter().filter_map(owner).cloned());
        }
        used.remove(member);
        uses.insert(member.clone(), used);
    }
    uses
}

/// What is left once modules that use none of the others have been taken away, again and again.
fn in_circles(mut uses: BTreeMap<String, BTreeSet<String>>) -> Vec<String> {
    loop {
        let left: Vec<String> = uses.keys().cloned().collect();
        uses.retain(|_, used| left.iter().any(|module| used.contains(module)));
        if uses.len() == left.len() {
            return left;
        }
    }
}

#[test]
fn no_imports_run_in_a_circle() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = files_under(&source);
    let folders: BTreeSet<&Path> = files.iter().filter_map(|file| file.parent()).collect();
    for folder in folders {
        let mut path_from_root = "crate::".to_owned();
        for part in folder.strip_prefix(&source).unwrap() {
            path_from_root += &format!("{}::", part.display());
        }
        let modules = in_circles(uses_within(folder, &path_from_root));
        assert!(modules.is_empty(), "a circle in {path_from_root} among {modules:?}");
    }
}

#[test]
fn the_check_sees_a_circle() {
    assert_eq!(names_after(" super::", "use super::{a::B, c};\nuse super::d::E;"), ["a", "c", "d"]);
    let uses = |module: &str, used: &str| (module.to_owned(), BTreeSet::from([used.to_owned()]));
    assert!(in_circles([uses("a", "b"), uses("b", "c")].into()).is_empty());
    assert_eq!(in_circles([uses("a", "b"), uses("b", "a"), uses("c", "d")].into()), ["a", "b"]);
}
