//! A request's query. Each parameter is taken once, and any that is left over is a mistake.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use moodnet_library::{Criterion, Filter, Index};

use crate::refusal::{Answer, Refusal};

pub struct Parameters(Vec<(String, String)>);

impl<S: Sync> FromRequestParts<S> for Parameters {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        Ok(Self(Query::try_from_uri(&parts.uri).map_err(Refusal::mistake)?.0))
    }
}

impl Parameters {
    pub fn all(&mut self, name: &str) -> Vec<String> {
        self.0.extract_if(.., |(own, _)| own == name).map(|(_, value)| value).collect()
    }

    pub fn one<T: FromStr<Err: Display>>(&mut self, name: &str) -> Answer<Option<T>> {
        match &self.all(name)[..] {
            [] => Ok(None),
            [value] => value
                .parse()
                .map(Some)
                .map_err(|cause| Refusal::mistake(format!("{name}: {cause}"))),
            _ => Err(Refusal::mistake(format!("{name} is given more than once"))),
        }
    }

    pub fn count(&mut self, name: &str, limits: RangeInclusive<usize>) -> Answer<Option<usize>> {
        match self.one(name) {
            Ok(count) if count.is_none_or(|count| limits.contains(&count)) => Ok(count),
            _ => Err(Refusal::mistake(format!(
                "{name} takes one number from {} to {}",
                limits.start(),
                limits.end()
            ))),
        }
    }

    /// Without a value, it is true.
    pub fn flag(&mut self, name: &str) -> Answer<Option<bool>> {
        match self.one::<String>(name)?.as_deref() {
            None => Ok(None),
            Some("" | "true" | "True" | "1") => Ok(Some(true)),
            Some("false" | "False" | "0") => Ok(Some(false)),
            Some(other) => {
                Err(Refusal::mistake(format!("{name} takes true or false, and not `{other}`")))
            }
        }
    }

    /// Takes all that is left as the command line's filters.
    pub fn filter(mut self, index: &Index) -> Answer<Filter> {
        let mut filter = Filter::default();
        let named = Criterion::ALL.map(|criterion| (criterion.name(), criterion));
        // A second name for labels, so that one from each of two sets can be required.
        for (name, criterion) in named.into_iter().chain([("label".into(), Criterion::Mood)]) {
            for (name, is_negated) in Criterion::twins(&name) {
                let wish = if criterion.is_flag() {
                    self.flag(&name)?.map(|is_wanted| (Vec::new(), is_wanted == is_negated))
                } else {
                    Some((self.all(&name), is_negated)).filter(|(values, _)| !values.is_empty())
                };
                if let Some((values, is_negated)) = wish {
                    filter.require(index, criterion, &values, is_negated)?;
                }
            }
        }
        self.finish().map(|()| filter)
    }

    pub fn finish(self) -> Answer<()> {
        self.0.first().map_or(Ok(()), |(name, _)| {
            Err(Refusal::mistake(format!(
                "there is no parameter `{name}` here; /openapi.json lists them"
            )))
        })
    }
}
