//! A simulated trial with four visits, in which patients who do badly tend to drop out.
//!
//! Those who stay are then no fair sample, and the arms' plain means understate the drug's effect. Errors
//! that are correlated within a patient carry the earlier visits of those who left into the later means.
//! This is the mixed model for repeated measures.
//!
//! `cargo run --example repeated_measures`

mod support;

use bayeslm::data::Table;
use bayeslm::rand::rngs::StdRng;
use bayeslm::rand::{RngExt, SeedableRng};
use bayeslm::{Errors, Regression};
use support::normal;

const PATIENTS: i32 = 400;
const VISITS: i32 = 4;

/// How much more the symptoms fall at each visit under the drug.
const GAIN: f64 = 1.5;
const RHO: f64 = 0.8;

/// A patient with worse symptoms than this leaves after the visit, with this probability.
const UNBEARABLE: f64 = 20.0;
const DROPOUT: f64 = 0.6;

fn simulate() -> bayeslm::Result<Table> {
    let mut rng = StdRng::seed_from_u64(1);
    let mut rows = Vec::new();
    let mut arms = Vec::new();
    for patient in 0..PATIENTS {
        let (arm, gain) = if patient % 2 == 0 { ("control", 0.0) } else { ("drug", GAIN) };
        let mut error = normal(&mut rng);
        for visit in (1..=VISITS).map(f64::from) {
            let symptoms = 20.0 - gain * visit + (3.0 + 0.5 * visit) * error;
            rows.push([patient.into(), visit, symptoms]);
            arms.push(arm.to_owned());
            if symptoms > UNBEARABLE && rng.random_bool(DROPOUT) {
                break;
            }
            error = RHO * error + (1.0 - RHO * RHO).sqrt() * normal(&mut rng);
        }
    }
    let mut table = Table::new().with_labels("arm", arms)?;
    for (k, name) in ["patient", "visit", "symptoms"].into_iter().enumerate() {
        table = table.with_numbers(name, rows.iter().map(|row| row[k]).collect())?;
    }
    Ok(table)
}

fn main() -> support::Result<()> {
    let trial = simulate()?;
    let model = Regression::new("symptoms ~ arm * factor(visit)")?.panel("patient", "visit");
    let plain = model.fit(&trial)?;
    let ar1 = model.clone().errors(Errors::ar1().with_spread("~ visit")?).fit(&trial)?;
    let unstructured = model.errors(Errors::unstructured()).fit(&trial)?;
    println!("{}\n", unstructured.summary(0.95)?);

    println!("The drug's effect at the last visit is truly {}:", -GAIN * f64::from(VISITS));
    for (errors, fit) in [("independent", &plain), ("AR(1)", &ar1), ("unstructured", &unstructured)]
    {
        let effect = fit.margins(&trial).at("visit", [VISITS]).effects("arm")?;
        let effect = &effect.estimates(0.95)?[0];
        println!("  {errors:12}  {:.2} {:.2?}", effect.mean, effect.interval);
    }
    Ok(())
}
