//! The options of `set` and `shopt`.

use serde::{Deserialize, Serialize};

/// An option that changes what a script does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flag {
    Allexport,
    Braceexpand,
    Errexit,
    Errtrace,
    Functrace,
    Hashall,
    Keyword,
    Noclobber,
    Noexec,
    Noglob,
    Nounset,
    Onecmd,
    Physical,
    Pipefail,
    Posix,
    Verbose,
    Xtrace,

    AssocExpandOnce,
    CdableVars,
    Checkhash,
    Dotglob,
    Execfail,
    ExpandAliases,
    Extdebug,
    Extglob,
    Failglob,
    Globskipdots,
    Globstar,
    InheritErrexit,
    Lastpipe,
    LocalvarInherit,
    LocalvarUnset,
    Nocaseglob,
    Nocasematch,
    Nullglob,
    PatsubReplacement,
    Promptvars,
    ShiftVerbose,
    Sourcepath,
    VarredirClose,
    XpgEcho,
}

#[derive(Clone, Copy)]
pub(crate) enum Setting {
    Flag(Flag),
    /// It matters only at a terminal or to a privileged process, so it is merely remembered. The
    /// number tells it from the others.
    Inert(u8),
    /// It can't be changed from this value.
    Fixed(bool),
}

use Setting::{Fixed, Flag as Is, Inert};

/// The name, the letter or else 0, and the meaning of each option of `set`.
pub(crate) const SET_OPTIONS: [(&str, u8, Setting); 27] = [
    ("allexport", b'a', Is(Flag::Allexport)),
    ("braceexpand", b'B', Is(Flag::Braceexpand)),
    ("emacs", 0, Inert(EMACS)),
    ("errexit", b'e', Is(Flag::Errexit)),
    ("errtrace", b'E', Is(Flag::Errtrace)),
    ("functrace", b'T', Is(Flag::Functrace)),
    ("hashall", b'h', Is(Flag::Hashall)),
    ("histexpand", b'H', Inert(11)),
    ("history", 0, Fixed(false)),
    ("ignoreeof", 0, Inert(12)),
    ("interactive-comments", 0, Inert(0)),
    ("keyword", b'k', Is(Flag::Keyword)),
    ("monitor", b'm', Inert(13)),
    ("noclobber", b'C', Is(Flag::Noclobber)),
    ("noexec", b'n', Is(Flag::Noexec)),
    ("noglob", b'f', Is(Flag::Noglob)),
    ("nolog", 0, Inert(14)),
    ("notify", b'b', Inert(15)),
    ("nounset", b'u', Is(Flag::Nounset)),
    ("onecmd", b't', Is(Flag::Onecmd)),
    ("physical", b'P', Is(Flag::Physical)),
    ("pipefail", 0, Is(Flag::Pipefail)),
    ("posix", 0, Is(Flag::Posix)),
    ("privileged", b'p', Inert(16)),
    ("verbose", b'v', Is(Flag::Verbose)),
    ("vi", 0, Inert(VI)),
    ("xtrace", b'x', Is(Flag::Xtrace)),
];

/// The inert options whose numbers are below this are on at the start.
const INERT_DEFAULTS: u8 = 7;
const EMACS: u8 = 10;
const VI: u8 = 17;

pub(crate) const SHOPT_OPTIONS: [(&str, Setting); 57] = [
    ("autocd", Inert(18)),
    ("assoc_expand_once", Is(Flag::AssocExpandOnce)),
    ("cdable_vars", Is(Flag::CdableVars)),
    ("cdspell", Inert(19)),
    ("checkhash", Is(Flag::Checkhash)),
    ("checkjobs", Inert(20)),
    ("checkwinsize", Inert(1)),
    ("cmdhist", Inert(2)),
    ("compat31", Fixed(false)),
    ("compat32", Fixed(false)),
    ("compat40", Fixed(false)),
    ("compat41", Fixed(false)),
    ("compat42", Fixed(false)),
    ("compat43", Fixed(false)),
    ("compat44", Fixed(false)),
    ("complete_fullquote", Inert(3)),
    ("direxpand", Inert(21)),
    ("dirspell", Inert(22)),
    ("dotglob", Is(Flag::Dotglob)),
    ("execfail", Is(Flag::Execfail)),
    ("expand_aliases", Is(Flag::ExpandAliases)),
    ("extdebug", Is(Flag::Extdebug)),
    ("extglob", Is(Flag::Extglob)),
    ("extquote", Fixed(true)),
    ("failglob", Is(Flag::Failglob)),
    ("force_fignore", Inert(4)),
    ("globasciiranges", Fixed(true)),
    ("globskipdots", Is(Flag::Globskipdots)),
    ("globstar", Is(Flag::Globstar)),
    ("gnu_errfmt", Fixed(false)),
    ("histappend", Inert(23)),
    ("histreedit", Inert(24)),
    ("histverify", Inert(25)),
    ("hostcomplete", Inert(5)),
    ("huponexit", Inert(26)),
    ("inherit_errexit", Is(Flag::InheritErrexit)),
    ("interactive_comments", Inert(0)),
    ("lastpipe", Is(Flag::Lastpipe)),
    ("lithist", Inert(27)),
    ("localvar_inherit", Is(Flag::LocalvarInherit)),
    ("localvar_unset", Is(Flag::LocalvarUnset)),
    ("login_shell", Fixed(false)),
    ("mailwarn", Inert(28)),
    ("no_empty_cmd_completion", Inert(29)),
    ("nocaseglob", Is(Flag::Nocaseglob)),
    ("nocasematch", Is(Flag::Nocasematch)),
    ("noexpand_translation", Inert(30)),
    ("nullglob", Is(Flag::Nullglob)),
    ("patsub_replacement", Is(Flag::PatsubReplacement)),
    ("progcomp", Inert(6)),
    ("progcomp_alias", Inert(31)),
    ("promptvars", Is(Flag::Promptvars)),
    ("restricted_shell", Fixed(false)),
    ("shift_verbose", Is(Flag::ShiftVerbose)),
    ("sourcepath", Is(Flag::Sourcepath)),
    ("varredir_close", Is(Flag::VarredirClose)),
    ("xpg_echo", Is(Flag::XpgEcho)),
];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Options {
    flags: u64,
    inert: u32,
}

impl Default for Options {
    fn default() -> Self {
        use Flag::{Braceexpand, Globskipdots, Hashall, PatsubReplacement, Promptvars, Sourcepath};
        let on = [Braceexpand, Globskipdots, Hashall, PatsubReplacement, Promptvars, Sourcepath];
        Self {
            flags: on.iter().map(|flag| 1 << *flag as u8).sum(),
            inert: (1 << INERT_DEFAULTS) - 1,
        }
    }
}

impl Options {
    pub(crate) fn is(self, flag: Flag) -> bool {
        self.flags & (1 << flag as u8) != 0
    }

    pub(crate) fn set(&mut self, flag: Flag, is_on: bool) {
        self.flags = self.flags & !(1 << flag as u8) | u64::from(is_on) << flag as u8;
        match flag {
            Flag::Posix => {
                self.set(Flag::ExpandAliases, is_on);
                self.set(Flag::ShiftVerbose, is_on);
                self.set(Flag::InheritErrexit, is_on || self.is(Flag::InheritErrexit));
            }
            Flag::Extdebug => {
                self.set(Flag::Errtrace, is_on);
                self.set(Flag::Functrace, is_on);
            }
            _ => {}
        }
    }

    pub(crate) fn get(self, setting: Setting) -> bool {
        match setting {
            Is(flag) => self.is(flag),
            Inert(bit) => self.inert & (1 << bit) != 0,
            Fixed(is_on) => is_on,
        }
    }

    /// Returns false if the option can't have that value.
    pub(crate) fn change(&mut self, setting: Setting, is_on: bool) -> bool {
        match setting {
            Is(flag) => self.set(flag, is_on),
            // The two modes of editing exclude each other.
            Inert(bit @ (EMACS | VI)) if is_on => {
                self.inert = self.inert & !(1 << EMACS | 1 << VI) | 1 << bit
            }
            Inert(bit) => self.inert = self.inert & !(1 << bit) | u32::from(is_on) << bit,
            Fixed(_) => {}
        }
        self.get(setting) == is_on
    }

    /// The letters of the options that are on, in the order of `$-`.
    pub(crate) fn letters(self) -> Vec<u8> {
        let is_on = |letter: &u8| {
            SET_OPTIONS.iter().any(|(_, own, setting)| own == letter && self.get(*setting))
        };
        b"abefhkmnptuvxBCEHPT".iter().copied().filter(is_on).collect()
    }
}

impl Setting {
    pub(crate) fn of_set(name: &[u8]) -> Option<Self> {
        SET_OPTIONS.iter().find(|option| option.0.as_bytes() == name).map(|option| option.2)
    }

    pub(crate) fn of_letter(letter: u8) -> Option<Self> {
        SET_OPTIONS.iter().find(|option| option.1 == letter).map(|option| option.2)
    }

    pub(crate) fn of_shopt(name: &[u8]) -> Option<Self> {
        SHOPT_OPTIONS.iter().find(|option| option.0.as_bytes() == name).map(|option| option.1)
    }
}
