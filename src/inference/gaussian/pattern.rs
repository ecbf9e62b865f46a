//! The order in which effects are eliminated, and which entries fill in.
//!
//! The term with the most levels comes first, so it is block-diagonal, and nested terms never fill
//! in. Levels in a row that are linked to the same later ones are a front, and are eliminated side by
//! side. Once the links are many, as a crossed factor's become, all the rest go to a dense corner.

use crate::error::check;
use crate::inference::summary::Products;
use crate::numerics::linalg::Blocks;

/// A level past the first term's goes to the corner if it is linked to at least so many effects, and
/// to at least this share of those that are left.
const MIN_DENSE_LINKS: usize = 32;
const MIN_DENSE_SHARE: f64 = 0.125;

/// The most multiplications that the sparse levels may take.
const MAX_SPARSE_WORK: f64 = 2e10;

#[derive(Debug)]
pub(super) struct Front {
    pub term: usize,
    /// Its columns are its own, the links, and the dense ones.
    pub blocks: Blocks,
    /// The position of its first effect. Its members' effects follow, one member after another.
    pub first: usize,
    /// Where its numbers start among all the fronts'.
    pub start: usize,
    /// The positions of the later effects that it is linked to, rising.
    pub links: Vec<u32>,
    /// For each link that is in a front, where its products with itself and with each later column go.
    pub targets: Vec<u32>,
}

#[derive(Debug)]
pub(super) struct Pattern {
    pub fronts: Vec<Front>,
    /// The number of effects in fronts, and of all.
    pub sparse: usize,
    pub effects: usize,
    /// For each grouped term, the position of each level's first effect. It is empty for a term that
    /// is left out.
    pub positions: Vec<Vec<u32>>,
    pub corner_levels: Vec<CornerLevel>,
}

/// A level that is in no front.
#[derive(Debug)]
pub(super) struct CornerLevel {
    pub term: usize,
    /// That of its first effect.
    pub position: usize,
}

/// Where the numbers of one effect's row are.
pub(super) struct FrontRow<'a> {
    pub front: &'a Front,
    pub member: usize,
    pub row: usize,
}

impl FrontRow<'_> {
    pub fn at(&self, column: usize) -> usize {
        self.front.start + self.front.blocks.at(self.row, column) + self.member
    }

    /// The column of the effect at a position that is not before its level's.
    pub fn column_of(&self, position: usize) -> usize {
        let Front { blocks, first, links, .. } = self.front;
        let own = position - (first + self.member * blocks.size);
        if own < blocks.size {
            return own;
        }
        blocks.size + links.partition_point(|&link| (link as usize) < position)
    }

    pub fn first_dense(&self) -> usize {
        self.front.blocks.size + self.front.links.len()
    }
}

struct LinkedLevel {
    term: usize,
    level: usize,
    /// The later levels that it is linked to, by their number in the order.
    links: Vec<u32>,
}

impl Pattern {
    /// For some of the grouped terms, beside so many dense columns. `None` if it fills in too much.
    pub fn new(products: &Products, terms: &[usize], width: usize) -> Option<Self> {
        let mut levels = ordered_levels(products, terms);
        let size_of = |level: &LinkedLevel| products.size(level.term);
        let mut firsts = vec![0];
        let mut positions = vec![Vec::new(); products.grouped.len()];
        for &t in terms.iter() {
            positions[t] = vec![0; products.levels(t)];
        }
        for (k, level) in levels.iter().enumerate() {
            positions[level.term][level.level] = firsts[k] as u32;
            firsts.push(firsts[k] + size_of(level));
        }
        let effects = firsts[levels.len()];
        let effects_of = |link: &u32| firsts[*link as usize]..firsts[*link as usize + 1];

        let first_term = levels.first().map(|level| [level.term; 2]);
        let is_first_linked = products.cells.iter().any(|cells| Some(cells.terms) == first_term);
        let mut sparse_levels = 0;
        let mut work = 0.0;
        for k in 0..levels.len() {
            let mut links = std::mem::take(&mut levels[k].links);
            links.sort_unstable();
            links.dedup();
            let linked: usize = links.iter().map(|link| effects_of(link).len()).sum();
            let is_dense = linked >= MIN_DENSE_LINKS
                && linked as f64 >= MIN_DENSE_SHARE * (effects - firsts[k]) as f64;
            let is_block_diagonal = levels[k].term == levels[0].term && !is_first_linked;
            if is_dense && !is_block_diagonal {
                break;
            }
            work += 0.5 * (size_of(&levels[k]) * linked * linked) as f64;
            if work > MAX_SPARSE_WORK {
                return None;
            }
            if let [parent, rest @ ..] = &links[..] {
                levels[*parent as usize].links.extend(rest);
            }
            levels[k].links = links;
            sparse_levels = k + 1;
        }

        let mut fronts = Vec::new();
        let mut first = 0;
        let mut start = 0;
        let is_alike = |a: &LinkedLevel, b: &LinkedLevel| a.term == b.term && a.links == b.links;
        for members in levels[..sparse_levels].chunk_by(is_alike) {
            let links: Vec<u32> =
                members[0].links.iter().flat_map(effects_of).map(|p| p as u32).collect();
            let size = size_of(&members[0]);
            let blocks = Blocks::new(members.len(), size, size + links.len() + width);
            fronts.push(Front {
                term: members[0].term,
                blocks,
                first,
                start,
                links,
                targets: Vec::new(),
            });
            first += members.len() * size;
            start += blocks.len();
        }
        check::allocation(start, 1).ok()?;
        let corner_levels = (sparse_levels..levels.len())
            .map(|k| CornerLevel { term: levels[k].term, position: firsts[k] })
            .collect();
        let mut pattern = Self { fronts, sparse: first, effects, positions, corner_levels };
        pattern.find_targets(width)?;
        Some(pattern)
    }

    fn find_targets(&mut self, width: usize) -> Option<()> {
        let mut count = 0;
        for k in 0..self.fronts.len() {
            let links = &self.fronts[k].links;
            let mut targets = Vec::new();
            for (a, &link) in links.iter().enumerate() {
                let Some(row) = self.front_row(link as usize) else { break };
                let linked = links[a..].iter().map(|&other| row.column_of(other as usize));
                let columns = linked.chain(row.first_dense()..row.first_dense() + width);
                targets.extend(columns.map(|column| row.at(column) as u32));
            }
            count += targets.len();
            check::allocation(count, 1).ok()?;
            self.fronts[k].targets = targets;
        }
        Some(())
    }

    /// `None` for an effect in the corner.
    pub fn front_row(&self, position: usize) -> Option<FrontRow<'_>> {
        if position >= self.sparse {
            return None;
        }
        let front = &self.fronts[self.fronts.partition_point(|front| front.first <= position) - 1];
        let within = position - front.first;
        Some(FrontRow {
            front,
            member: within / front.blocks.size,
            row: within % front.blocks.size,
        })
    }

    /// The numbers that the fronts hold.
    pub fn len(&self) -> usize {
        self.fronts.last().map_or(0, |last| last.start + last.blocks.len())
    }
}

/// Within a term, levels with the same links are put together. The last term is ordered first, so
/// that links can be by the final numbers.
fn ordered_levels(products: &Products, terms: &[usize]) -> Vec<LinkedLevel> {
    let mut terms = terms.to_vec();
    terms.sort_by_key(|&t| std::cmp::Reverse(products.levels(t)));
    let mut numbers: Vec<Option<Vec<u32>>> = vec![None; products.grouped.len()];
    let mut end: usize = terms.iter().map(|&t| products.levels(t)).sum();
    let mut by_term = Vec::new();
    for &term in terms.iter().rev() {
        let level = |level| LinkedLevel { term, level, links: Vec::new() };
        let mut levels: Vec<LinkedLevel> = (0..products.levels(term)).map(level).collect();
        for cells in &products.cells {
            let Some(own) = cells.terms.iter().position(|&t| t == term) else { continue };
            let Some(later) = &numbers[cells.terms[1 - own]] else { continue };
            for pair in &cells.levels {
                levels[pair[own] as usize].links.push(later[pair[1 - own] as usize]);
            }
        }
        for level in levels.iter_mut() {
            level.links.sort_unstable();
        }
        levels.sort_by(|a, b| a.links.cmp(&b.links));
        end -= levels.len();
        let mut own = vec![0; levels.len()];
        for (number, level) in (end as u32..).zip(&levels) {
            own[level.level] = number;
        }
        for cells in products.cells.iter().filter(|cells| cells.terms == [term; 2]) {
            for pair in &cells.levels {
                let [first, second] = pair.map(|level| own[level as usize]);
                levels[first.min(second) as usize - end].links.push(first.max(second));
            }
        }
        numbers[term] = Some(own);
        by_term.push(levels);
    }
    by_term.into_iter().rev().flatten().collect()
}
