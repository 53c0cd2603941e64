//! What the sentence splitter knows of each language. Saved models split by these lists, so they never change.

use foldhash::{HashMap, HashSet};

use crate::runtime::Lazy;

/// What an abbreviation says about the full stop after it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// It may end a sentence, as `etc.` may, but does not before a number or a small letter.
    MayEnd,
    /// It ends one only before a word that usually starts one, as `U.S.` and `St.` do.
    SeldomEnds,
    /// It leads to the next word, as `Mr.` does.
    NeverEnds,
}

struct Language {
    code: &'static str,
    /// The abbreviations of each `Kind`, in that order. One in small letters may also have a capital.
    abbreviations: [&'static str; 3],
    /// Words that are seldom names, so that their capital shows the start of a sentence.
    starters: &'static str,
}

const LANGUAGES: [Language; 6] = [
    Language {
        code: "en",
        abbreviations: [
            "etc inc ltd Co corp bros jr sr esq dept univ assn ave blvd rd No Nos vol vols pp fig figs eq ch chap Art \
             sec para ed eds op ca approx est ext tel fl lb lbs oz ft sq km cm mm kg hr hrs min mins max al ibid \
             Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Mon Tue Tues Wed Thu Thur Thurs Fri Sat Sun a.m p.m \
             Calif Fla Mass Conn Ill spp var",
            "St Ft Ph.D",
            "Mr Mrs Ms Mx Dr Drs Prof Rev Fr Hon Pres Gov Sen Rep Gen Col Maj Capt Cpt Lt Sgt Cpl Pvt Adm Cmdr Brig Supt \
             Messrs Mme Mlle Msgr Mt vs v e.g i.e cf viz incl",
        ],
        starters: "A After All Also Although An And As At Because Before But By Do During For From He Her Here His How \
                   However I If In It Its Many Most My No Not Now On Our Please She Since So Some Thank Thanks That \
                   The Their Then There These They This Those We What When Where Which While Who Why With Yet You",
    },
    Language {
        code: "pl",
        abbreviations: [
            "r w itd itp tys mln mld zł gr proc godz min sek nr str s t art ust pkt poz par rozdz ok rys tab tel br \
             ub ww jw cdn p.n.e n.e m sp o.o zm ur pow lit szt wyd",
            "",
            "np tzw tzn tj m.in ul Al pl im św ks prof dr hab inż mgr doc gen płk ppłk mjr kpt por ppor sierż red \
             dyr woj ds pt ps wg zob ang łac niem tłum bp abp śp ś.p mec dot",
        ],
        starters: "A Ale Czy Do Gdy I Jak Jednak Jest Jego Jeśli Na Nie Od Po Przez Ta Tak Te Ten To W Z Za",
    },
    Language {
        code: "de",
        abbreviations: ["usw Nr Abs Mio Mrd Jh Bd Str", "", "Hr bzw z.B d.h u.a vgl sog ggf inkl evtl geb"],
        starters: "Das Der Die Ein Eine Er Es Ich Im Sie Wir",
    },
    Language {
        code: "fr",
        abbreviations: ["env av apr", "", "MM Mgr"],
        starters: "Ce Dans Elle Il Je Les Nous",
    },
    Language {
        code: "es",
        abbreviations: ["pág núm Ud Uds", "", "Sra Srta Dra Dña Lic Avda"],
        starters: "En Es Pero Una",
    },
    Language {
        code: "ru",
        abbreviations: ["гг руб тыс млн млрд др пр стр рис т.д т.п", "г", "ул проф акад т.е т.к см св"],
        starters: "Он Она Они Это Но",
    },
];

/// In these languages, `3. Oktober` is a date.
const WITH_ORDINAL_STOPS: [&str; 15] =
    ["cs", "da", "de", "et", "fi", "hr", "hu", "is", "lv", "nb", "no", "sk", "sl", "sr", "tr"];

#[derive(Default)]
pub(super) struct Lists {
    abbreviations: HashMap<String, Kind>,
    starters: HashSet<&'static str>,
}

impl Lists {
    /// Those of a language, or of all if it is not given or has none.
    pub fn of(code: Option<&str>) -> &'static Lists {
        static LISTS: [Lazy<Lists>; LANGUAGES.len() + 1] = [const { Lazy::new() }; _];
        match LANGUAGES.iter().position(|language| Some(language.code) == code) {
            // English's titles and Latin abbreviations are met in every language.
            Some(at) => LISTS[at].get(|| Lists::new([&LANGUAGES[0], &LANGUAGES[at]])),
            None => LISTS[LANGUAGES.len()].get(|| Lists::new(&LANGUAGES)),
        }
    }

    fn new<'a>(languages: impl IntoIterator<Item = &'a Language>) -> Lists {
        let mut lists = Lists::default();
        for language in languages {
            lists.starters.extend(language.starters.split_whitespace());
            let kinds = [Kind::MayEnd, Kind::SeldomEnds, Kind::NeverEnds];
            for (words, kind) in language.abbreviations.iter().zip(kinds) {
                for spelling in words.split_whitespace().flat_map(|word| [word.to_owned(), capitalized(word)])
                {
                    lists.abbreviations.insert(spelling, kind);
                }
            }
        }
        lists
    }

    pub fn abbreviation(&self, word: &str) -> Option<Kind> {
        self.abbreviations.get(word).copied()
    }

    pub fn is_starter(&self, word: &str) -> bool {
        self.starters.contains(word)
    }
}

/// A single letter stays as it is, since a capital one is an initial.
fn capitalized(word: &str) -> String {
    let first = word.chars().next().map_or(0, char::len_utf8);
    if first == word.len() { word.into() } else { word[..first].to_uppercase() + &word[first..] }
}

pub(super) fn has_ordinal_stops(code: Option<&str>) -> bool {
    code.is_some_and(|code| WITH_ORDINAL_STOPS.contains(&code))
}
