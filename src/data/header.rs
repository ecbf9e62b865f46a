//! Finds columns by name, whatever their spaces and letter case.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::spelling::composed;
use crate::error::{Error, Result};

/// The names that an error offers in place of an unknown one.
const SUGGESTIONS: usize = 5;

/// The Jaro-Winkler similarity from which a name is likely to be the one that was meant.
const CLOSE: f64 = 0.8;

/// Names are compared and shown up to this many characters.
const SHOWN_LENGTH: usize = 80;

/// What is left of a name when spaces around it and letter case are ignored.
pub(super) fn folded(name: &str) -> String {
    composed(name.trim()).to_lowercase()
}

/// The first two columns that have a name.
#[derive(Clone, Copy)]
struct Places {
    first: usize,
    second: Option<usize>,
}

fn index<K: std::hash::Hash + Eq>(keys: impl Iterator<Item = K>) -> HashMap<K, Places> {
    let mut places: HashMap<K, Places> = HashMap::default();
    for (position, key) in keys.enumerate() {
        places
            .entry(key)
            .and_modify(|known| known.second = known.second.or(Some(position)))
            .or_insert(Places { first: position, second: None });
    }
    places
}

/// A table's names, indexed so that finding all of them takes linear time.
pub(crate) struct Header<'a> {
    names: &'a [String],
    exact: HashMap<&'a str, Places>,
    folded: OnceCell<HashMap<String, Places>>,
}

impl<'a> Header<'a> {
    pub fn new(names: &'a [String]) -> Self {
        Self { names, exact: index(names.iter().map(String::as_str)), folded: OnceCell::new() }
    }

    fn places(&self, name: &str) -> Option<Places> {
        let by_folded = || self.folded.get_or_init(|| index(self.names.iter().map(|n| folded(n))));
        self.exact.get(name).or_else(|| by_folded().get(&folded(name))).copied()
    }

    pub fn contains(&self, name: &str) -> bool {
        self.places(name).is_some()
    }

    /// The one column with this name, or else the one that has it apart from spaces and letter case.
    pub fn find(&self, name: &str) -> Result<usize> {
        match self.places(name) {
            Some(Places { first, second: None }) => Ok(first),
            Some(Places { first, second: Some(second) }) => {
                let reason = format!(
                    "it could be {:?} or {:?}, which are columns {} and {}; rename one",
                    self.names[first],
                    self.names[second],
                    first + 1,
                    second + 1
                );
                Err(Error::data(format!("column {name:?}"), reason))
            }
            None => Err(Error::UnknownColumn { name: name.to_owned(), near: self.nearest(name) }),
        }
    }

    fn nearest(&self, name: &str) -> Vec<String> {
        let short = |name: &str| name.chars().take(SHOWN_LENGTH).collect::<String>();
        let target = short(&folded(name));
        let likeness = |other: &str| strsim::jaro_winkler(&target, &short(&folded(other)));
        let mut ranked: Vec<(f64, &String)> =
            self.names.iter().map(|other| (likeness(other), other)).collect();
        ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        if ranked.first().is_some_and(|&(likeness, _)| likeness > CLOSE) {
            ranked.retain(|&(likeness, _)| likeness > CLOSE);
        }
        ranked.iter().take(SUGGESTIONS).map(|(_, name)| short(name)).collect()
    }
}
