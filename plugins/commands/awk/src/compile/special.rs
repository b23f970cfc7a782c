//! The built-in variables.

macro_rules! specials {
    ($($name:literal $special:ident,)*) => {
        /// A built-in variable. These have the first of the global slots.
        #[derive(Clone, Copy, PartialEq)]
        pub(crate) enum Special {
            $($special),*
        }

        impl Special {
            pub(crate) const ALL: &[(&str, Self)] = &[$(($name, Self::$special)),*];
        }
    };
}

specials! {
    "ARGC" Argc,
    "ARGIND" Argind,
    "ARGV" Argv,
    "CONVFMT" Convfmt,
    "ENVIRON" Environ,
    "ERRNO" Errno,
    "FIELDWIDTHS" Fieldwidths,
    "FILENAME" Filename,
    "FNR" Fnr,
    "FPAT" Fpat,
    "FS" Fs,
    "IGNORECASE" Ignorecase,
    "NF" Nf,
    "NR" Nr,
    "OFMT" Ofmt,
    "OFS" Ofs,
    "ORS" Ors,
    "PROCINFO" Procinfo,
    "RLENGTH" Rlength,
    "RS" Rs,
    "RSTART" Rstart,
    "RT" Rt,
    "SUBSEP" Subsep,
}

impl Special {
    /// Whether an assignment has to do more than keep the value.
    pub(super) fn has_effect(self) -> bool {
        use Special::*;
        matches!(self, Convfmt | Fieldwidths | Fpat | Fs | Ignorecase | Nf | Ofmt | Ofs | Rs)
    }
}
