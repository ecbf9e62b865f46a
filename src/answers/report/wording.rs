//! A summary's model in words.

use super::digits::with_interval;
use super::text::{estimate, short, significant};
use crate::error::listed;
use crate::inference::estimate::{Estimate, FirstStage, Summary, TreeFacts};
use crate::inference::priors::{PriorFamily, PriorLaw, Unit};
use crate::likelihood::{HalfStudent, NoisePrior};
use crate::model::{GPrior, ModelPrior, StatedPrior};

/// Evidences that differ by less than this, in their logarithms, favour neither model.
const EVIDENCE_PRECISION: f64 = 0.01;

/// Up to so many priors of single coefficients are spelled out with their family.
const MOST_STATED: usize = 3;

/// Up to so many instruments are spelled out in a first stage.
const MOST_INSTRUMENTS: usize = 4;

/// A prior's parameter, to three digits unless it has fewer of its own.
fn parameter(value: f64) -> String {
    /// A number as short as this was typed.
    const TYPED: usize = 6;
    let own = short(value);
    if own.len() <= TYPED { own } else { significant(value, 3) }
}

fn scale_in(scale: f64, unit: Unit) -> String {
    if unit == Unit::Noise { format!("{} sigma", parameter(scale)) } else { parameter(scale) }
}

pub(crate) fn counted(count: f64, one: &str, many: &str) -> String {
    let number = if count.fract() == 0.0 { short(count) } else { estimate(count, 1.0) };
    format!("{number} {}", if count == 1.0 { one } else { many })
}

impl PriorLaw {
    /// With a normal's sd, as Stan writes it.
    pub fn words(self) -> String {
        let gamma = |shape, rate| format!("gamma({}, rate {})", parameter(shape), parameter(rate));
        match self {
            Self::Flat => "flat".to_owned(),
            Self::Normal { mean, sd, unit } => {
                format!("normal({}, {})", parameter(mean), scale_in(sd, unit))
            }
            Self::Noise(prior) => words_of_noise(prior),
            Self::HalfCauchy { scale, unit, ceiling: f64::INFINITY } => {
                format!("half-Cauchy({})", scale_in(scale, unit))
            }
            Self::HalfCauchy { scale, unit, ceiling } => {
                format!("half-Cauchy({}) below {}", scale_in(scale, unit), parameter(ceiling))
            }
            Self::CenteredHalfCauchy { scale } => {
                format!("half-Cauchy({}) at the means", parameter(scale))
            }
            Self::Lkj { concentration } => format!("LKJ({})", parameter(concentration)),
            Self::UniformCorrelation => "uniform".to_owned(),
            Self::GammaOnSquare { shape, rate } => format!("{} on its square", gamma(shape, rate)),
            Self::GammaAboveOne { shape, rate } => format!("{} above 1", gamma(shape, rate)),
        }
    }
}

fn words_of_noise(NoisePrior { shape, scale, half }: NoisePrior) -> String {
    match (half, shape, scale) {
        (Some(HalfStudent { degrees_of_freedom: f64::INFINITY, scale }), ..) => {
            format!("half-normal({})", parameter(scale))
        }
        (Some(HalfStudent { degrees_of_freedom, scale }), ..) => {
            format!("half-t({}, scale {})", parameter(degrees_of_freedom), parameter(scale))
        }
        (_, 0.0, 0.0) => "flat on its log".to_owned(),
        (_, -0.5, 0.0) => "flat".to_owned(),
        _ => format!("inverse-gamma({}, {}) on its square", parameter(shape), parameter(scale)),
    }
}

impl Estimate {
    /// Its own prior with the scale that was used, such as `normal(0, 2.5)`, if it has one.
    pub fn prior(&self) -> Option<String> {
        self.prior.map(PriorLaw::words)
    }
}

impl Summary {
    /// The coefficients' prior in words, if the model has stated one.
    pub fn prior(&self) -> Option<String> {
        let family = self.prior_family_in_words()?;
        let is_free = self.constraints.is_empty();
        Some(if is_free { family } else { format!("{family}, given {}", self.constraints) })
    }

    fn prior_family_in_words(&self) -> Option<String> {
        Some(match self.prior_family.clone()? {
            PriorFamily::Flat => "flat".to_owned(),
            PriorFamily::Normal => self.stated_priors(),
            PriorFamily::WeaklyInformative { multiple, stated } => {
                let mut words = format!("weakly informative, {} sd(y)/sd(x)", parameter(multiple));
                for StatedPrior { name, mean, sd } in stated {
                    words += &format!(
                        ", {name} {}",
                        PriorLaw::Normal { mean, sd, unit: Unit::One }.words()
                    );
                }
                words
            }
            PriorFamily::ZellnerG(g) => format!("g-prior, g = {}", parameter(g)),
            PriorFamily::Ridge => "ridge".to_owned(),
            PriorFamily::Lasso { lambda: None, .. } => "lasso".to_owned(),
            PriorFamily::Lasso { lambda: Some(lambda), unit } => {
                format!("lasso, scale {}", scale_in(lambda.recip(), unit))
            }
            PriorFamily::Horseshoe => "horseshoe".to_owned(),
            PriorFamily::Pooled => "partly pooled".to_owned(),
            PriorFamily::Subsets(g_prior, model_prior) => {
                let slopes = match g_prior {
                    GPrior::Fixed(g) => format!("g = {}", parameter(g)),
                    GPrior::ZellnerSiow => "Zellner-Siow".to_owned(),
                };
                let subsets = match model_prior {
                    ModelPrior::Uniform => "uniform".to_owned(),
                    ModelPrior::Binomial(share) => format!("binomial({})", parameter(share)),
                    ModelPrior::BetaBinomial { a, b } => {
                        format!("beta-binomial({}, {})", parameter(a), parameter(b))
                    }
                };
                format!("{slopes}, over {subsets} subsets")
            }
        })
    }

    fn stated_priors(&self) -> String {
        let stated = |line: &Estimate| {
            Some(format!("{} {}", line.name, line.prior.filter(|prior| prior.is_proper())?.words()))
        };
        let mut all: Vec<String> = self.all_coefficients().filter_map(stated).collect();
        if all.is_empty() || all.len() > MOST_STATED {
            return "normal".to_owned();
        }
        if all.len() < self.all_coefficients().count() {
            all.push("the rest flat".to_owned());
        }
        all.join(", ")
    }

    pub(crate) fn trees_in_words(&self) -> Option<String> {
        let TreeFacts { count, sd } = self.trees?;
        Some(format!(
            "{}, whose sum has a prior sd of {}; splits(…) is a variable's share of their splits",
            counted(count as f64, "tree", "trees"),
            parameter(sd)
        ))
    }

    /// What was assumed about the errors, if that is known.
    pub(crate) fn errors_in_words(&self) -> Option<String> {
        let normal = || self.prior_family.as_ref().map(|_| "independent and normal".to_owned());
        let errors = self.errors.clone().or_else(normal);
        if !self.is_noise_known {
            return errors;
        }
        let known = format!("sigma known to be {}", short(self.noise_sd.mean));
        Some(errors.map_or(known.clone(), |errors| format!("{errors}, {known}")))
    }

    /// Each kind of R² that it has, with its name.
    pub(crate) fn r_squares(&self) -> Vec<(&'static str, f64)> {
        let all = [
            ("R²", self.r_squared),
            ("adjusted R²", self.adjusted_r_squared),
            ("within R²", self.within_r_squared),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// The rows, the groups, and how well the model fits them.
    pub(crate) fn counts_in_words(&self) -> String {
        let mut words = counted(self.rows, "row", "rows");
        let groups: Vec<String> =
            self.groups.iter().map(|(name, count)| format!("{count} of {name}")).collect();
        let (varying, absorbed) = groups.split_at(self.varying_groups.min(groups.len()));
        for group in varying {
            words += &format!(", {group}");
        }
        if !absorbed.is_empty() {
            words += &format!(", with {} absorbed", listed(absorbed));
        }
        for (name, value) in self.r_squares() {
            words += &format!(", {name} {value:.3}");
        }
        if let Some(evidence) = self.log_evidence {
            words += &format!(", log evidence {}", estimate(evidence, EVIDENCE_PRECISION));
        }
        words
    }

    /// The rows and the columns that were left out.
    pub(crate) fn left_out(&self) -> Vec<String> {
        let mut notes = Vec::new();
        notes.extend(self.subset.iter().map(|subset| {
            format!("{} left out by the subset {subset}", self.missing.outside_subset)
        }));
        if self.missing.rows > 0 {
            let counts =
                self.missing.by_column.iter().map(|(name, count)| format!("{name} {count}"));
            let counts = Vec::from_iter(counts).join(", ");
            notes.push(format!("{} left out for missing values ({counts})", self.missing.rows));
        }
        if !self.omitted.is_empty() {
            notes.push(format!("{} left out as redundant", listed(&self.omitted)));
        }
        notes
    }

    /// One line for each endogenous regressor.
    pub(crate) fn first_stages_in_words(&self) -> Vec<String> {
        let words = |FirstStage { regressor, instruments, effective_f }: &FirstStage| {
            let effect = |line: &Estimate| {
                format!("{} {}", line.name, with_interval(line.median, line.interval))
            };
            let effects = match instruments.len() {
                ..=MOST_INSTRUMENTS => Vec::from_iter(instruments.iter().map(effect)).join(", "),
                count => format!("{count} instruments"),
            };
            let given = if self.first_stages.len() > 1 { ", given the others" } else { "" };
            format!(
                "First stage of {regressor}: {effects}; effective F {}{given}",
                significant(*effective_f, 3)
            )
        };
        self.first_stages.iter().map(words).collect()
    }

    /// Why an interval or an sd in the table is infinite.
    pub fn notes(&self) -> Vec<String> {
        let is_unbounded = |(low, high): (f64, f64)| low.is_infinite() || high.is_infinite();
        let names_of = |test: &dyn Fn(&Estimate) -> bool| {
            let names: Vec<String> =
                self.lines().filter(|line| test(line)).map(|line| line.name.clone()).collect();
            (!names.is_empty()).then(|| listed(&names))
        };
        let cause = if self.has_sandwich {
            "the estimate rests on one row, cluster or period, whose residuals say nothing of its error"
        } else {
            "too few rows are left to measure the noise"
        };
        let unbounded = names_of(&|line| is_unbounded(line.interval));
        let of_ols = names_of(&|line| {
            !is_unbounded(line.interval) && line.ols.is_some_and(|ols| is_unbounded(ols.interval))
        });
        let heavy = names_of(&|line| !is_unbounded(line.interval) && line.sd.is_infinite());

        if self.has_weak_instruments {
            return self.notes_on_weak_instruments(unbounded, heavy.is_some());
        }
        let mut notes = Vec::new();
        notes.extend(unbounded.map(|names| {
            format!("The interval is infinite for {names}: {cause}. A prior would bound it.")
        }));
        notes.extend(
            of_ols
                .map(|names| format!("Least squares' interval is infinite for {names}: {cause}.")),
        );
        notes.extend(heavy.map(|names| {
            format!(
                "There is no sd for {names}: the tails are too heavy, as they are with few rows \
                 or groups, or for a ratio. Read the interval."
            )
        }));
        notes
    }

    fn notes_on_weak_instruments(&self, unbounded: Option<String>, is_heavy: bool) -> Vec<String> {
        let mut notes = vec![
            "The instruments are weak, so two-stage least squares' own intervals may be too narrow. The \
             credible ones hold however weak they are."
                .to_owned(),
        ];
        if let Some(names) = unbounded {
            let regressors =
                Vec::from_iter(self.first_stages.iter().map(|own| own.regressor.clone()));
            notes.push(format!(
                "The rows do not bound {names}. A prior on {} would.",
                listed(&regressors)
            ));
        } else if is_heavy {
            notes.push(
                "They leave tails too heavy for a mean or an sd. Read the median and the interval."
                    .to_owned(),
            );
        }
        notes
    }
}
