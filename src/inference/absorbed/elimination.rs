//! Solves "every row's effects sum to 0", and counts the solutions' dimension.
//!
//! A row with one unknown effect fixes that effect. When there is no such row, an effect becomes a
//! free variable. A row with no unknown effect is an equation among the free variables, and removes
//! one unless it holds already. Arithmetic is modulo a large prime, so there is no tolerance.

use super::factor::{Factor, Members, starts};

/// 2⁶¹ − 1 is prime, and a product is reduced modulo it by a shift and a sum.
const BITS: u32 = 61;
const PRIME: u64 = (1 << BITS) - 1;

/// A sum of free variables, in rising order.
type Form = Vec<Multiple>;

/// A multiple of one free variable.
#[derive(Clone, Copy)]
struct Multiple {
    variable: u32,
    multiple: u64,
}

fn times(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    ((product >> BITS) as u64 + (product as u64 & PRIME)) % PRIME
}

/// It is the power PRIME − 2, by Fermat's little theorem.
fn inverse(value: u64) -> u64 {
    let exponent = PRIME - 2;
    let mut power = 1;
    for bit in (0..BITS).rev() {
        power = times(power, power);
        if (exponent >> bit) & 1 == 1 {
            power = times(power, value);
        }
    }
    power
}

fn scaled(form: &[Multiple], by: u64) -> impl Iterator<Item = Multiple> {
    form.iter().map(move |term| Multiple { multiple: times(term.multiple, by), ..*term })
}

/// The dimension of the null space, unless that takes handling more than so many terms.
pub(super) fn nullity(factors: &[&Factor], budget: usize) -> Option<usize> {
    let rows = factors[0].codes.len();
    let starts = starts(factors);
    let mut state = Elimination {
        factors,
        members: factors.iter().map(|factor| factor.members()).collect(),
        forms: vec![None; starts[factors.len()]],
        starts,
        unknowns: vec![factors.len() as u32; rows],
        is_done: vec![false; rows],
        ready: Vec::new(),
        touched: Vec::new(),
        variables: Variables::default(),
    };
    let mut untouched = 0..rows;
    while let Some(row) =
        state.ready.pop().or_else(|| state.touched.pop()).or_else(|| untouched.next())
    {
        if !state.is_done[row] {
            state.visit(row);
        }
        if state.variables.work > budget {
            return None;
        }
    }
    Some(state.variables.removed.iter().filter(|form| form.is_none()).count())
}

#[derive(Default)]
struct Variables {
    /// For each, what it equals if it has been removed.
    removed: Vec<Option<Form>>,
    /// The terms that have been handled.
    work: usize,
}

impl Variables {
    fn is_removed(&self, term: &Multiple) -> bool {
        self.removed[term.variable as usize].is_some()
    }

    /// Adds up like terms, with each variable that has been removed replaced by what it equals.
    fn simplify(&mut self, form: &mut Form) {
        loop {
            self.work += form.len();
            form.sort_unstable_by_key(|term| term.variable);
            form.dedup_by(|next, kept| {
                let is_like = next.variable == kept.variable;
                if is_like {
                    kept.multiple = (kept.multiple + next.multiple) % PRIME;
                }
                is_like
            });
            form.retain(|term| term.multiple != 0);
            let Some(k) = form.iter().rposition(|term| self.is_removed(term)) else { return };
            let Multiple { variable, multiple } = form.remove(k);
            let replacement = self.removed[variable as usize].as_deref().unwrap_or_default();
            form.extend(scaled(replacement, multiple));
        }
    }
}

struct Elimination<'a> {
    factors: &'a [&'a Factor],
    members: Vec<Members>,
    starts: Vec<usize>,
    /// Each effect in the free variables, once it is known.
    forms: Vec<Option<Form>>,
    /// For each row: its effects that are not known, and whether its equation has been used.
    unknowns: Vec<u32>,
    is_done: Vec<bool>,
    /// Rows that have come down to one unknown effect, and others that have lost one.
    ready: Vec<usize>,
    touched: Vec<usize>,
    variables: Variables,
}

impl Elimination<'_> {
    fn effect(&self, factor: usize, row: usize) -> usize {
        self.starts[factor] + self.factors[factor].level(row)
    }

    fn visit(&mut self, row: usize) {
        let open = (0..self.factors.len()).find(|&k| self.forms[self.effect(k, row)].is_none());
        if let (Some(factor), 2..) = (open, self.unknowns[row]) {
            let variable = self.variables.removed.len() as u32;
            self.variables.removed.push(None);
            return self.fix(factor, row, vec![Multiple { variable, multiple: 1 }]);
        }
        self.is_done[row] = true;
        let sum = self.sum_of_known(row);
        if let Some(factor) = open {
            self.fix(factor, row, scaled(&sum, PRIME - 1).collect());
        } else if let Some((newest, rest)) = sum.split_last() {
            let form = scaled(rest, PRIME - inverse(newest.multiple)).collect();
            self.variables.removed[newest.variable as usize] = Some(form);
        }
    }

    fn sum_of_known(&mut self, row: usize) -> Form {
        let mut sum = Form::new();
        for factor in 0..self.factors.len() {
            let effect = self.effect(factor, row);
            let Some(form) = &mut self.forms[effect] else { continue };
            if form.iter().any(|term| self.variables.is_removed(term)) {
                self.variables.simplify(form);
            }
            sum.extend_from_slice(form);
        }
        self.variables.simplify(&mut sum);
        sum
    }

    /// Makes one of a row's effects known.
    fn fix(&mut self, factor: usize, row: usize, form: Form) {
        let effect = self.effect(factor, row);
        self.forms[effect] = Some(form);
        for &other in self.members[factor].of(self.factors[factor].level(row)) {
            let other = other as usize;
            self.unknowns[other] -= 1;
            match self.unknowns[other] {
                0 => {}
                1 => self.ready.push(other),
                _ => self.touched.push(other),
            }
        }
    }
}
