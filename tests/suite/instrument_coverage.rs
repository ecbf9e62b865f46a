//! How often the intervals of a fit with instruments hold the truth.

use bayeslm::data::Table;
use bayeslm::ndarray::aview1;
use bayeslm::{Errors, Fitted};

use crate::support::*;

const CORRELATION: f64 = 0.9;

/// y = x + c + u, and x = c + π·Σz + v, where u and v are correlated.
#[derive(Clone, Copy, Debug)]
pub struct Experiment {
    instruments: usize,
    /// What the instruments explain, for each of them, over v's variance. The F statistic is 1 more.
    concentration: f64,
    rows: usize,
    /// The instruments and the errors have half their variance in common within clusters.
    clusters: Option<usize>,
    /// The errors grow with the first instrument.
    is_unequal: bool,
}

impl Experiment {
    pub fn new(instruments: usize, concentration: f64) -> Self {
        Self { instruments, concentration, rows: 200, clusters: None, is_unequal: false }
    }

    fn cluster_of(&self, row: usize) -> usize {
        // Their sizes are uneven.
        let share = (row as f64 / self.rows as f64).powf(1.5);
        self.clusters.map_or(row, |count| (share * count as f64) as usize)
    }

    fn noise(&self, rng: &mut Rng) -> Vec<f64> {
        let shared = normals(rng, self.rows);
        (0..self.rows)
            .map(|row| (shared[self.cluster_of(row)] + normal(rng)) / 2f64.sqrt())
            .collect()
    }

    pub fn rows(&self, rng: &mut Rng) -> Table {
        let instruments: Vec<Vec<f64>> = (0..self.instruments).map(|_| self.noise(rng)).collect();
        let [c, first, second] = [(); 3].map(|()| self.noise(rng));
        let per_cluster = self.clusters.map_or(1.0, |count| (self.rows / count) as f64);
        let inflation = 1.0 + (per_cluster - 1.0) / 4.0;
        let effect = (self.concentration * inflation / self.rows as f64).sqrt();
        let mut x = Vec::new();
        let mut y = Vec::new();
        for row in 0..self.rows {
            let size = if self.is_unequal { instruments[0][row].abs() } else { 1.0 };
            let error = CORRELATION * first[row] + (1.0 - CORRELATION.powi(2)).sqrt() * second[row];
            let moved: f64 = instruments.iter().map(|z| effect * z[row]).sum();
            x.push(c[row] + moved + size * first[row]);
            y.push(x[row] + c[row] + size * error);
        }
        let clusters: Vec<f64> = (0..self.rows).map(|row| self.cluster_of(row) as f64).collect();
        let known = table(&[("x", &x), ("y", &y), ("c", &c), ("cluster", &clusters)]);
        let add = |rows: Table, (k, z)| rows.with_numbers(format!("z{k}"), z).unwrap();
        instruments.into_iter().enumerate().fold(known, add)
    }

    /// That of the 95% intervals of the endogenous slope, and of the other.
    fn coverage(&self, errors: &Errors, trials: u64) -> [f64; 2] {
        use rayon::prelude::*;
        let names: Vec<String> = (0..self.instruments).map(|k| format!("z{k}")).collect();
        let model =
            regression(&format!("y ~ c | x ~ {}", names.join(" + "))).errors(errors.clone());
        let trial = |seed: u64| {
            let fit = model.fit(&self.rows(&mut rng(seed))).unwrap();
            ["x", "c"].map(|name| {
                let [low, high] = ends_of(&fit.coefficient_named(name).unwrap());
                low <= 1.0 && 1.0 <= high
            })
        };
        let held: Vec<[bool; 2]> = (0..trials).into_par_iter().map(trial).collect();
        let found =
            [0, 1].map(|k| held.iter().filter(|each| each[k]).count() as f64 / trials as f64);
        println!("{self:?}, {errors}: {found:?}");
        found
    }
}

#[track_caller]
fn all_cover(found: &[[f64; 2]]) {
    assert!(found.as_flattened().iter().all(|&share| share >= 0.92), "{found:?}");
}

#[test]
fn a_few_weak_cases_cover() {
    all_cover(&[1, 5].map(|count| Experiment::new(count, 4.0).coverage(&Errors::normal(), 300)));
}

/// The interval turns into two-stage least squares' own between F = 5 and 50, or 8 and 80 for five.
#[test]
#[ignore = "a long simulation"]
fn instruments_of_any_strength_cover() {
    let mut found = Vec::new();
    for count in [1, 5] {
        for concentration in [1.0, 5.0, 10.0, 25.0, 50.0, 100.0] {
            found.push(Experiment::new(count, concentration).coverage(&Errors::normal(), 1000));
        }
    }
    all_cover(&found);
}

#[test]
#[ignore = "a long simulation"]
fn instruments_with_sandwich_errors_cover() {
    let mut found = Vec::new();
    for count in [1, 5] {
        for concentration in [10.0, 50.0] {
            let plain = Experiment::new(count, concentration);
            found.push(Experiment { is_unequal: true, ..plain }.coverage(&Errors::robust(), 1000));
            for clusters in [12, 50] {
                let clustered = Experiment { clusters: Some(clusters), rows: 400, ..plain };
                found.push(clustered.coverage(&by("cluster"), 1000));
            }
        }
    }
    // Twelve uneven clusters leave the other slope's interval short, as they would with no instruments.
    assert!(found.iter().all(|&[own, other]| own >= 0.92 && other >= 0.9), "{found:?}");
}

/// Each of two regressors has an instrument of its own, and the first shares its error with y. A fit is
/// refused below an F of about 25.
#[test]
fn two_regressors_are_refused_or_cover() {
    let model = regression("y ~ 1 | x + other ~ z0 + z1");
    for (concentration, refusals) in [(5.0, 0.99..1.01), (25.0, 0.5..0.9), (100.0, 0.0..0.01)] {
        let fitted = |rng: &mut Rng| {
            let [first, second] = [(); 2].map(|()| Experiment::new(1, concentration).rows(rng));
            let less_c = |rows: &Table, name: &str, multiple: f64| {
                let [own, c] = [name, "c"].map(|name| aview1(rows.numbers(name).unwrap()));
                (&own - &c * multiple).to_vec()
            };
            model.fit(&table(&[
                ("y", &less_c(&first, "y", 2.0)),
                ("x", &less_c(&first, "x", 1.0)),
                ("other", &less_c(&second, "x", 1.0)),
                ("z0", first.numbers("z0").unwrap()),
                ("z1", second.numbers("z0").unwrap()),
            ]))
        };
        let refused = share(500, |rng| fitted(rng).is_err());
        let missed = share(500, |rng| {
            fitted(rng).is_ok_and(|fit| !holds(&fit.coefficient_named("x").unwrap(), 1.0, 0.95))
        });
        println!("F = {concentration}: {refused} refused, {missed} missed");
        assert!(refusals.contains(&refused) && missed < 0.08, "{refused} {missed}");
    }
}
