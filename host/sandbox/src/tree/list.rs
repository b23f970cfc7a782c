//! An append-only list, whose last few items are kept with its root and the others in pages.

use std::{mem, ops::Range};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    btree::Tree,
    content::Extent,
    hash::{Link, decode, encode},
    objects::Objects,
};
use crate::Result;

/// The last items become a page once they have this many bytes.
const PAGE: usize = 8 << 10;

/// An append-only list for a storage that keeps small documents, such as a bucket.
///
/// The serialized list holds the last few items. Earlier ones are in pages, which are objects, so
/// the document stays small however long the list grows.
#[derive(Clone, Serialize, Deserialize)]
pub struct List<T> {
    /// The pages, by the number of their first item. An extent's length is its count of items.
    pages: Tree<u64, Extent>,
    paged: u64,
    last: Vec<T>,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { pages: Tree::default(), paged: 0, last: Vec::new() }
    }
}

impl<T: Clone + Serialize + DeserializeOwned> List<T> {
    /// Whether nothing has ever been appended.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many items have been appended, including those of pages that were dropped.
    pub fn len(&self) -> u64 {
        self.paged + self.last.len() as u64
    }

    /// The root of its pages, if it has any.
    pub fn link(&self) -> Option<Link> {
        self.pages.link()
    }

    /// Appends items. The caller stores the objects that are [staged](Objects::staged_behind)
    /// behind [`Self::link`] afterwards.
    ///
    /// # Errors
    ///
    /// Fails if the tree of pages can't be read.
    pub async fn extend(&mut self, objects: &mut Objects, items: Vec<T>) -> Result<()> {
        let mut size = encode(&self.last).len();
        let mut pages = Vec::new();
        for item in items {
            size += encode(&item).len();
            self.last.push(item);
            if size >= PAGE {
                let page = mem::take(&mut self.last);
                let chunk = objects.put(encode(&page).into()).await?;
                pages.push((self.paged, Some(Extent { chunk, len: page.len() as u32 })));
                self.paged += page.len() as u64;
                size = 0;
            }
        }
        self.pages.update(objects, &pages).await
    }

    /// Drops the pages whose range of numbers is not wanted. It stages objects, as [`Self::extend`] does.
    ///
    /// # Errors
    ///
    /// Fails if the tree of pages can't be read.
    pub async fn retain(
        &mut self,
        objects: &mut Objects,
        is_wanted: impl Fn(Range<u64>) -> bool,
    ) -> Result<()> {
        let mut pages = self.pages.range(objects, &0..&u64::MAX, usize::MAX).await?;
        pages.retain(|(start, page)| !is_wanted(*start..start + u64::from(page.len)));
        let removals: Vec<_> = pages.into_iter().map(|(start, _)| (start, None)).collect();
        self.pages.update(objects, &removals).await
    }

    /// The items in a range that have not been dropped, each with its number.
    ///
    /// # Errors
    ///
    /// Fails if a page can't be read.
    pub async fn read(&self, objects: &mut Objects, range: Range<u64>) -> Result<Vec<(u64, T)>> {
        let mut items = Vec::new();
        if range.start < self.paged {
            let start =
                self.pages.floor(objects, &range.start).await?.map_or(0, |(start, _)| start);
            let pages = self.pages.range(objects, &start..&range.end, usize::MAX).await?;
            let contents =
                objects.get_all(pages.iter().map(|(_, page)| page.chunk).collect()).await?;
            for ((start, page), bytes) in pages.into_iter().zip(contents) {
                items.extend(
                    (start..)
                        .zip(decode::<Vec<T>>(&bytes, format_args!("the object {}", page.chunk))?),
                );
            }
        }
        items.retain(|(number, _)| range.contains(number));
        let last = (self.paged..).zip(&self.last).filter(|(number, _)| range.contains(number));
        items.extend(last.map(|(number, item)| (number, item.clone())));
        Ok(items)
    }
}
