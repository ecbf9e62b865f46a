//! The record of what is assumed about the errors.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::{Errors, Family};
use crate::saved::number::Number;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ErrorsRecord {
    pub family: FamilyRecord,
    pub stata: bool,
    pub time: Option<String>,
    pub panel: bool,
    pub degrees_of_freedom: Option<Number>,
    pub spread: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum FamilyRecord {
    Normal,
    Robust,
    Clustered(Vec<String>),
    Serial,
    NeweyWest(usize),
    StudentT,
    Ar1,
    Unstructured,
}

impl ErrorsRecord {
    pub fn of(errors: &Errors) -> Self {
        let Errors { family, stata, time, panel, degrees_of_freedom, spread } = errors.clone();
        let family = match family {
            Family::Normal => FamilyRecord::Normal,
            Family::Robust => FamilyRecord::Robust,
            Family::Clustered(columns) => FamilyRecord::Clustered(columns),
            Family::Cosines => FamilyRecord::Serial,
            Family::NeweyWest(lags) => FamilyRecord::NeweyWest(lags),
            Family::StudentT => FamilyRecord::StudentT,
            Family::Ar1 => FamilyRecord::Ar1,
            Family::Unstructured => FamilyRecord::Unstructured,
        };
        let spread = spread.map(|formula| formula.text().to_owned());
        Self {
            family,
            stata,
            time,
            panel,
            spread,
            degrees_of_freedom: degrees_of_freedom.map(Number),
        }
    }

    pub fn restore(self) -> Result<Errors> {
        let kind = match self.family {
            FamilyRecord::Normal => Errors::normal(),
            FamilyRecord::Robust => Errors::robust(),
            FamilyRecord::Clustered(columns) => Errors::clustered(columns)?,
            FamilyRecord::Serial => Errors::serial(),
            FamilyRecord::NeweyWest(lags) => Errors::newey_west(lags),
            FamilyRecord::StudentT => Errors::student_t(),
            FamilyRecord::Ar1 => Errors::ar1(),
            FamilyRecord::Unstructured => Errors::unstructured(),
        };
        let kind = self.spread.iter().try_fold(kind, |kind, terms| kind.with_spread(terms))?;
        let errors = Errors { stata: self.stata, time: self.time, panel: self.panel, ..kind };
        self.degrees_of_freedom
            .into_iter()
            .try_fold(errors, |errors, nu| errors.with_degrees_of_freedom(nu.0))
    }
}
