//! What is being checked: any fit that takes a matrix, or a model with all its terms.

use ndarray::Array1;
use rand::Rng;

use crate::error::Result;
use crate::inference::answer::{Answer, Groups, Responses};
use crate::inference::fitted::{DEFAULT_DRAWS, Fitted};
use crate::model::Rows;
use crate::numerics::random::fixed_rng;
use crate::predict::Predictive;
use crate::statistics::Weights;

#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Matrix(&'a dyn Fitted),
    Model(&'a Answer),
}

impl Subject<'_> {
    /// At rows that were fitted. `count` is as many draws as will be asked for.
    pub(super) fn responses(
        self,
        rows: &Rows,
        rng: &mut dyn Rng,
        count: usize,
    ) -> Result<Responses> {
        match self {
            Self::Matrix(fit) => Responses::of_matrix(fit, rows.x.clone(), rng, count),
            Self::Model(answer) => answer.responses(rows, Groups::Fitted, rng, count),
        }
    }

    pub(super) fn default_responses(self, rows: &Rows) -> Result<Responses> {
        self.responses(rows, &mut fixed_rng(), DEFAULT_DRAWS)
    }

    /// Fits the model afresh to some rows, and predicts others.
    pub(super) fn predict_from(self, fitted: &Rows, at: &Rows) -> Result<Predictive<f64>> {
        let predicted = match self {
            Self::Model(answer) => answer.refit_rows(fitted)?.predict_rows(at, Groups::Named)?,
            Self::Matrix(fit) => {
                let ones = Array1::ones(fitted.len());
                let weights = fitted.weights().of_one_kind();
                let weights =
                    weights.map_or(Weights::Precision(ones.view()), |own| own.reborrowed());
                fit.refit(&fitted.x, &fitted.y, weights)?.predict(&at.x)?
            }
        };
        match &at.precisions {
            Some(precisions) => predicted.with_precision_weights(precisions),
            None => Ok(predicted),
        }
    }
}
