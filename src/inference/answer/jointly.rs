//! Several linear functions together: their joint test, and the distribution of any function of them.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis};

use super::responses::Question;
use super::{Answer, Solution};
use crate::error::{Error, Result, check};
use crate::formula::{Expression, Linear, Reach, Unknown};
use crate::inference::fitted::Fitted;
use crate::inference::joint::{Gaussian, JointLaw, JointTest, Whitener, root_of};
use crate::inference::mixture::Mixture;
use crate::model::CoefficientPrior;
use crate::numerics::linalg;
use crate::numerics::marginal::Marginal;
use crate::numerics::random::fixed_rng;
use crate::posterior::{AtNode, Posterior, Uncertainty};

/// Some functions, in the parts from which each kind of solution makes their joint law.
struct Asked {
    question: Question,
    /// The root, over σ, of what absorbed effects that stand apart add.
    apart: Array2<f64>,
    /// The root of a smearing estimate's error.
    smearing: Array2<f64>,
}

impl Answer {
    fn ask_jointly(&self, functions: &[&Linear]) -> Result<Asked> {
        let question = self.question_of(functions)?;
        let weights: Array1<f64> =
            functions.iter().map(|function| function.weight(Unknown::Smearing).value).collect();
        let mut smearing = Array2::zeros((0, functions.len()));
        if weights.iter().any(|&weight| weight != 0.0) {
            smearing = weights.insert_axis(Axis(0));
        }
        // Every value of σ has the same root of these, so it is shortened once.
        let apart = root_of(&question.absorbed_loadings()?);
        let apart = Gaussian::new(Array1::zeros(functions.len()), &[apart]).root;
        Ok(Asked { question, apart, smearing })
    }

    pub fn joint_law(&self, functions: &[&Linear]) -> Result<JointLaw> {
        let asked = self.ask_jointly(functions)?;
        let x = &asked.question.queries.x;
        let mean = || self.means_of(functions).map(Array1::from);
        match self.solution()? {
            Solution::Sandwich(sandwich) => {
                sandwich.joint_law(x.clone(), mean()?, self.beside_sandwich(&asked)?)
            }
            Solution::Instrumented(instrumented) => {
                instrumented.joint_law(x.clone(), mean()?, self.beside_sandwich(&asked)?)
            }
            Solution::Exact(posterior) => of_posterior(posterior, mean()?, asked),
            Solution::Substituted(substituted) => {
                let mut asked = asked;
                asked.question.queries.x = asked.question.queries.x.dot(&substituted.directions);
                of_posterior(&substituted.free, mean()?, asked)
            }
            Solution::Spectral(ridge) => {
                let (nodes, tail_index) = ridge.at_nodes(x);
                Ok(JointLaw::Mixture { parts: gaussians(nodes, &mean()?, &asked)?, tail_index })
            }
            Solution::Subsets(average) => Ok(mixed(average.drawn(), functions, asked)),
            Solution::Mixture(mixture) => Ok(mixed(mixture, functions, asked)),
        }
    }

    /// The root of the errors that are independent of a sandwich's contrasts.
    fn beside_sandwich(&self, asked: &Asked) -> Result<Array2<f64>> {
        let noise_sd = self.noise_sd()?.median();
        let apart = asked.apart.mapv(|entry| linalg::times(entry, noise_sd));
        Ok(ndarray::concatenate![Axis(0), apart, asked.smearing])
    }

    /// Whether the functions can all be 0. Any may be a sum of the others.
    pub fn joint_test(&self, functions: &[&Linear]) -> Result<JointTest> {
        let contradiction = || {
            Error::data(
                "the joint test",
                "the quantities cannot all be 0, whatever the coefficients",
            )
        };
        let places = Linear::independent(functions).ok_or_else(contradiction)?;
        let functions: Vec<&Linear> = places.into_iter().map(|place| functions[place]).collect();
        if functions.is_empty() {
            return Ok(JointTest::OF_NOTHING);
        }
        if self.model.lacks_likelihood() {
            let asked = self.ask_jointly(&functions)?;
            let beside = self.beside_sandwich(&asked)?;
            let mean = self.means_of(&functions)?.into();
            let x = asked.question.queries.x;
            match self.solution()? {
                Solution::Sandwich(sandwich) => return sandwich.joint_test(x, mean, beside),
                Solution::Instrumented(instrumented) => {
                    return instrumented.joint_test(x, mean, beside);
                }
                _ => {}
            }
        }
        let law = self.joint_law(&functions)?;
        match &law {
            JointLaw::Student { given_scale, degrees_of_freedom } => {
                let whitener = Whitener::new(&given_scale.root)?;
                let squared_distance = whitener.squared_distance(&given_scale.mean);
                Ok(JointTest::of_student(squared_distance, whitener.rank(), degrees_of_freedom[0]))
            }
            JointLaw::Mixture { parts, .. } => JointTest::of_mixture(parts, &law.mean()),
        }
    }

    /// The linear function that touches an expression at its leaves' posterior means.
    pub fn linearized(&self, expression: &Expression) -> Result<Linear> {
        if let Some(linear) = expression.as_linear() {
            return Ok(linear.clone());
        }
        let linear = expression.linearized(&self.means_of(&expression.leaves())?);
        if linear.is_finite() { Ok(linear) } else { Err(undefined("at the posterior mean")) }
    }

    /// The distribution of an expression from about so many draws, with only the moments that exist.
    pub fn draw_expression(&self, expression: &Expression, count: usize) -> Result<Marginal<f64>> {
        let leaves = expression.leaves();
        let law = self.joint_law(&leaves)?;
        let draws = law.draw(&mut fixed_rng(), count);
        let mut columns = draws.columns().into_iter();
        let values =
            expression.evaluate(&mut || columns.next().map_or(Vec::new(), |own| own.to_vec()));
        let faults = values.iter().filter(|value| !value.is_finite()).count();
        if faults > 0 {
            let percent = 100.0 * faults as f64 / values.len() as f64;
            return Err(undefined(&format!("in {percent:.3}% of the posterior")));
        }

        let mut reaches = Vec::new();
        for (k, leaf) in leaves.iter().enumerate() {
            let has_normal_tails = self.has_normal_prior(leaf)?;
            let tail_index = if has_normal_tails { f64::INFINITY } else { law.tail_index(k) };
            let is_normal = matches!(law, JointLaw::Student { .. }) && tail_index.is_infinite();
            reaches.push(Reach::of_leaf(tail_index, has_normal_tails || is_normal));
        }
        let mut reaches = reaches.into_iter();
        let reach = expression.reach(&mut || reaches.next().expect("each leaf has one"));
        let marginal = Marginal::of_draws(values);
        if reach.tail_index > 2.0 {
            return Ok(marginal);
        }
        let mean = match (reach.low.is_finite(), reach.high.is_finite()) {
            _ if reach.tail_index > 1.0 => marginal.mean(),
            (true, _) => f64::INFINITY,
            (_, true) => f64::NEG_INFINITY,
            _ => marginal.median(),
        };
        Ok(marginal.with_moments(mean, f64::INFINITY))
    }

    /// Whether each of a function's unknowns has a normal prior that is free of σ.
    fn has_normal_prior(&self, function: &Linear) -> Result<bool> {
        let CoefficientPrior::Normal(prior) = &self.model.coefficients else { return Ok(false) };
        let belief = prior.for_rows(&self.data.summary.statistics, 1.0)?.belief;
        let is_normal =
            |unknown| matches!(unknown, Unknown::Coefficient(j) if belief.marginal_sd(j).is_some());
        Ok(!belief.relative && function.weights().all(|(unknown, _)| is_normal(unknown)))
    }
}

fn undefined(place: &str) -> Error {
    let reason = format!(
        "it has no finite value {place}, where it divides by 0, overflows, or takes the root or \
         the logarithm of what is not positive"
    );
    Error::data("the expression", reason)
}

/// A Student-t, or else a Gaussian at each node of the integral over σ.
fn of_posterior(posterior: &Posterior<f64>, mean: Array1<f64>, asked: Asked) -> Result<JointLaw> {
    let solved = posterior.solution()?;
    let whitened = linalg::whiten(&solved.stacked.factor, asked.question.queries.x.view());
    match &solved.uncertainty {
        Uncertainty::Spherical(scale) => {
            let degrees_of_freedom = vec![scale.degrees_of_freedom; mean.len()];
            let own = whitened.reversed_axes() * scale.value;
            let roots = [own, asked.apart * scale.value, asked.smearing];
            Ok(JointLaw::Student { given_scale: Gaussian::new(mean, &roots), degrees_of_freedom })
        }
        Uncertainty::Mixture(over_noise) => {
            let parts = gaussians(over_noise.at_nodes(&whitened), &mean, &asked)?;
            Ok(JointLaw::Mixture { parts, tail_index: over_noise.degrees_of_freedom() })
        }
    }
}

/// Each node's weight, and its Gaussian with what is independent of the coefficients.
fn gaussians(
    nodes: impl Iterator<Item = AtNode>,
    mean: &Array1<f64>,
    asked: &Asked,
) -> Result<Vec<(f64, Gaussian)>> {
    let mut parts = Vec::new();
    for node in nodes {
        check::allocation(parts.len() + 1, mean.len() * mean.len())?;
        let roots = [node.root, &asked.apart * node.noise_sd, asked.smearing.clone()];
        parts.push((node.weight, Gaussian::new(mean + node.offsets, &roots)));
    }
    Ok(parts)
}

/// A Gaussian for each of a mixture's points.
fn mixed(mixture: &Arc<Mixture>, linear: &[&Linear], asked: Asked) -> JointLaw {
    let Asked { question, apart, smearing } = asked;
    let functions = mixture.functions(question.queries).with_offsets(&question.offsets);
    let components = functions.components();
    let mut laws: Vec<_> = (0..linear.len()).map(|row| functions.given(row)).collect();
    if let Some(spread) = &components.law.spread {
        let deviations = &spread.slopes - &components.points.weights.dot(&spread.slopes);
        for (law, function) in laws.iter_mut().zip(linear) {
            for (j, deviations) in deviations.columns().into_iter().enumerate() {
                law.means.scaled_add(function.weight(Unknown::Spread(j)).value, &deviations);
            }
        }
    }
    let mut parts = Vec::new();
    for (point, &weight) in components.points.weights.iter().enumerate() {
        let mean = laws.iter().map(|law| law.means[point]).collect();
        let mut loadings = Vec::new();
        for law in &mut laws {
            loadings.push(law.loadings.get_mut(point).map(std::mem::take).unwrap_or_default());
        }
        let noise_sd = components.noise_sds[point];
        let roots = [root_of(&loadings) * noise_sd, &apart * noise_sd, smearing.clone()];
        parts.push((weight, Gaussian::new(mean, &roots)));
    }
    JointLaw::Mixture { parts, tail_index: mixture.least_tail_index() }
}
