//! The domain's one-word enums, read from `text` columns.

use std::str::FromStr;

use holdpoint_domain::gate::Status;
use holdpoint_domain::gate::report::{ClassVerdict, Verdict};
use holdpoint_domain::ledger::target_kind::Kind;
use holdpoint_domain::ledger::{Forge, Role};
use holdpoint_domain::score::scoring::CaseOutcome;
use sqlx::error::BoxDynError;
use sqlx::postgres::{PgTypeInfo, PgValueRef};
use sqlx::{Decode, Postgres, Type};

/// In a query: `status AS "status: Word<Status>"`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Word<T>(pub T);

impl<T> Type<Postgres> for Word<T> {
    fn type_info() -> PgTypeInfo {
        <str as Type<Postgres>>::type_info()
    }
}

impl<'r, T: FromStr<Err: Into<BoxDynError>>> Decode<'r, Postgres> for Word<T> {
    fn decode(value: PgValueRef<'r>) -> Result<Self, BoxDynError> {
        <&str as Decode<Postgres>>::decode(value)?.parse().map(Self).map_err(Into::into)
    }
}

/// `query_as!` converts each column with `into`.
macro_rules! unwraps {
    ($($name:ty),*) => {$(
        impl From<Word<$name>> for $name {
            fn from(word: Word<$name>) -> Self {
                word.0
            }
        }
    )*};
}

unwraps!(CaseOutcome, ClassVerdict, Forge, Kind, Role, Status, Verdict);
