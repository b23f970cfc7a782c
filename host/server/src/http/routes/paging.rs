//! Lists that come in pages.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::error::{HttpError, Result};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Paging {
    /// The `next` of the page before.
    pub(super) cursor: Option<String>,
    /// Default: 100.
    #[param(minimum = 1, maximum = 1000)]
    pub(super) limit: Option<usize>,
}

pub(super) fn page_size(limit: Option<usize>) -> Result<usize> {
    match limit {
        None => Ok(100),
        Some(limit @ 1..=1000) => Ok(limit),
        Some(_) => Err(HttpError::invalid("`limit` must be from 1 to 1000")),
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct Page<T> {
    pub(super) items: Vec<T>,
    /// The `cursor` of the next page. Null on the last.
    pub(super) next: Option<String>,
}

impl<T> Page<T> {
    /// `items` comes from asking for one more than `size`, which shows whether there is a next page.
    pub(super) fn new(mut items: Vec<T>, size: usize, cursor_of: impl Fn(&T) -> String) -> Self {
        if items.len() <= size {
            return Self { items, next: None };
        }
        items.truncate(size);
        Self { next: items.last().map(cursor_of), items }
    }
}
