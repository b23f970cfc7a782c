//! An append-only list, whose last few items are kept with its root and the others in pages.

use std::ops::Range;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Link, Objects, btree::Tree, content::Extent, decode, encode};
use crate::Result;

/// The bytes at which the last items become a page.
const PAGE: usize = 8 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct List<T> {
    /// By the number of their first item. An extent's length is its count of items.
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
    /// With the items of pages that have been dropped.
    pub(crate) fn len(&self) -> u64 {
        self.paged + self.last.len() as u64
    }

    pub(crate) fn link(&self) -> Option<Link> {
        self.pages.link()
    }

    /// Uploads the pages that this fills.
    pub(crate) async fn extend(
        &mut self,
        objects: &mut Objects,
        items: impl IntoIterator<Item = T>,
    ) -> Result<()> {
        let (mut size, mut pages) = (encode(&self.last).len(), Vec::new());
        for item in Vec::from_iter(items) {
            size += encode(&item).len();
            self.last.push(item);
            if size >= PAGE {
                let page = std::mem::take(&mut self.last);
                let chunk = objects.put(encode(&page).into()).await?;
                pages.push((self.paged, Some(Extent { chunk, len: page.len() as u32 })));
                (self.paged, size) = (self.paged + page.len() as u64, 0);
            }
        }
        self.change(objects, pages).await
    }

    /// Drops the pages whose items' numbers are not wanted.
    pub(crate) async fn retain(
        &mut self,
        objects: &mut Objects,
        is_wanted: impl Fn(Range<u64>) -> bool,
    ) -> Result<()> {
        let mut pages = self.pages.range(objects, &0..&u64::MAX, usize::MAX).await?;
        pages.retain(|(start, page)| !is_wanted(*start..start + u64::from(page.len)));
        self.change(objects, pages.into_iter().map(|(start, _)| (start, None)).collect()).await
    }

    async fn change(
        &mut self,
        objects: &mut Objects,
        pages: Vec<(u64, Option<Extent>)>,
    ) -> Result<()> {
        if pages.is_empty() {
            return Ok(());
        }
        self.pages.update(objects, &pages).await?;
        objects.upload(self.link().into_iter().collect()).await
    }

    /// Those in a range that are still there, with their numbers.
    pub(crate) async fn read(
        &self,
        objects: &mut Objects,
        range: Range<u64>,
    ) -> Result<Vec<(u64, T)>> {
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
