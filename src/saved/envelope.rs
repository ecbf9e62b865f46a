//! What is around every saved state: its format, and a checksum.

use std::fmt;

use serde::de::{self, Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::{State, format1, format2};

const VERSION: u32 = 3;

/// A state as it is written.
#[derive(Serialize)]
#[serde(rename = "Envelope")]
pub(super) struct Sealed {
    bayeslm_format: u32,
    checksum: String,
    state: State,
}

impl Sealed {
    pub fn new(state: State) -> Self {
        Self { bayeslm_format: VERSION, checksum: checksum(&(VERSION, &state)), state }
    }
}

/// A state as it was read.
pub(super) struct Envelope {
    version: u32,
    /// Format 1 has none.
    checksum: Option<String>,
    state: AnyFormat,
}

/// A store that reorders keys puts the state before its format, so that it has to be recognised.
/// The records that differ between the formats refuse each other's fields.
#[derive(Deserialize)]
#[serde(untagged, expecting = "the saved state is in no format that this bayeslm reads")]
enum AnyFormat {
    Current(Box<State>),
    Second(Box<format2::State>),
    First(Box<format1::StateV1>),
}

impl Envelope {
    pub fn is_intact(&self) -> bool {
        let Some(given) = &self.checksum else { return true };
        match &self.state {
            // A record that is the same in both formats is recognised as today's.
            AnyFormat::Current(state) if self.version == 2 => *given == checksum(state),
            AnyFormat::Current(state) => *given == checksum(&(VERSION, state)),
            AnyFormat::Second(state) => *given == checksum(state),
            AnyFormat::First(_) => false,
        }
    }

    /// Its state in today's records.
    pub fn open(self) -> crate::error::Result<State> {
        match self.state {
            AnyFormat::Current(state) => Ok(*state),
            AnyFormat::Second(state) => state.upgrade(),
            AnyFormat::First(state) => Ok(state.upgrade()),
        }
    }
}

/// The CRC-32 of a value in postcard, so that it is the same in every serde format. From format 3
/// the value is the version and the state, since many records are the same in two formats.
fn checksum(state: &impl Serialize) -> String {
    let bytes = postcard::to_stdvec(state).expect("every record has a known length");
    format!("{:08x}", crc32fast::hash(&bytes))
}

impl<'de> Deserialize<'de> for Envelope {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_struct(
            "Envelope",
            &["bayeslm_format", "checksum", "state"],
            EnvelopeVisitor,
        )
    }
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "snake_case")]
enum Field {
    BayeslmFormat,
    Checksum,
    State,
}

/// Checked as it is read, so that a newer state is refused as such and not for its contents.
fn known<E: de::Error>(version: u32) -> Result<u32, E> {
    match version {
        1..=VERSION => Ok(version),
        _ => Err(E::custom(format!(
            "the state is in format {version}, and this bayeslm reads formats 1 to {VERSION}; \
             upgrade bayeslm"
        ))),
    }
}

struct EnvelopeVisitor;

impl<'de> Visitor<'de> for EnvelopeVisitor {
    type Value = Envelope;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a state saved by bayeslm")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Envelope, A::Error> {
        let short = || A::Error::custom("the saved state is cut short");
        let version = known(fields.next_element()?.ok_or_else(short)?)?;
        let checksum =
            if version > 1 { Some(fields.next_element()?.ok_or_else(short)?) } else { None };
        let state = match version {
            1 => fields.next_element()?.map(AnyFormat::First),
            2 => fields.next_element()?.map(AnyFormat::Second),
            _ => fields.next_element()?.map(AnyFormat::Current),
        };
        Ok(Envelope { version, checksum, state: state.ok_or_else(short)? })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Envelope, A::Error> {
        let mut version = None;
        let mut checksum = None;
        let mut state = None;
        while let Some(field) = fields.next_key()? {
            match (field, version) {
                (Field::BayeslmFormat, _) => version = Some(known(fields.next_value()?)?),
                (Field::Checksum, _) => checksum = Some(fields.next_value()?),
                (Field::State, Some(1)) => state = Some(AnyFormat::First(fields.next_value()?)),
                (Field::State, Some(2)) => state = Some(AnyFormat::Second(fields.next_value()?)),
                (Field::State, Some(_)) => state = Some(AnyFormat::Current(fields.next_value()?)),
                (Field::State, None) => state = Some(fields.next_value()?),
            }
        }
        let version = version.ok_or_else(|| A::Error::missing_field("bayeslm_format"))?;
        if checksum.is_some() == (version == 1) {
            return Err(A::Error::custom(
                "the saved state is damaged: formats after 1 have a checksum",
            ));
        }
        let state = state.ok_or_else(|| A::Error::missing_field("state"))?;
        Ok(Envelope { version, checksum, state })
    }
}
