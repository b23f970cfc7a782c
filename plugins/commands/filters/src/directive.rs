//! Formats with one of `printf`'s directives for a float, such as `file%03g.txt`.

use toolcell_command::{Result, arguments::invalid};

pub(crate) struct Directive {
    pub(crate) before: String,
    pub(crate) flags: String,
    pub(crate) width: usize,
    pub(crate) precision: Option<usize>,
    pub(crate) conversion: char,
    pub(crate) after: String,
}

impl Directive {
    /// Reads a format that may use these `flags` and `conversions`.
    pub(crate) fn parse(format: &str, flags: &str, conversions: &str) -> Result<Self> {
        let directive = Self::read(format).filter(|directive| {
            conversions.contains(directive.conversion)
                && directive.flags.chars().all(|flag| flags.contains(flag))
        });
        directive.ok_or_else(|| invalid("or unsupported format", format))
    }

    fn read(format: &str) -> Option<Self> {
        // An argument can't hold a NUL, so that can stand in for an escaped percent sign.
        let format = format.replace("%%", "\0");
        let (before, rest) = format.split_once('%')?;
        let (flags, rest) = rest.split_at(rest.find(|flag| !"-+ #0'".contains(flag))?);
        let (numbers, rest) =
            rest.split_at(rest.find(|next: char| !next.is_ascii_digit() && next != '.')?);
        let (width, precision) = numbers
            .split_once('.')
            .map_or((numbers, None), |(width, precision)| (width, Some(precision)));
        let number = |digits: &str| format!("0{digits}").parse::<u16>().ok().map(usize::from);
        let mut after = rest.chars();
        Some(Self {
            before: before.replace('\0', "%"),
            flags: flags.into(),
            width: number(width)?,
            precision: if let Some(digits) = precision { Some(number(digits)?) } else { None },
            conversion: after.next().filter(|_| !rest.contains('%'))?,
            after: after.as_str().replace('\0', "%"),
        })
    }
}
