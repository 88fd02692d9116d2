//! Which files make an encoder, and the encoders that have a short name.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";
pub(crate) const TOKENIZER: &str = "tokenizer.json";

/// What an encoder takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// Sound: it is of the Whisper family.
    Audio,
    /// Sentences: it is a BERT, RoBERTa, XLM-RoBERTa or MPNet.
    Text,
}

impl Input {
    pub(crate) fn files(self) -> &'static [&'static str] {
        match self {
            Self::Audio => &[CONFIG, WEIGHTS],
            Self::Text => &[CONFIG, WEIGHTS, TOKENIZER],
        }
    }
}

/// An encoder's exact files.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Pin {
    /// Its repository on the hub or, without a revision, its folder.
    pub source: String,
    /// The repository's commit.
    pub revision: Option<String>,
    /// Each file's SHA-256, in hexadecimal.
    pub sha256: BTreeMap<String, String>,
}

impl Pin {
    /// Whether it lists the files of such an encoder, and names nothing that could leave the cache.
    pub fn is_sound(&self, input: Input) -> bool {
        let has = |file: &&str| self.sha256.get(*file).is_some_and(|hash| is_hex(hash, 64));
        self.sha256.len() == input.files().len()
            && input.files().iter().all(has)
            && self
                .revision
                .as_ref()
                .is_none_or(|commit| is_hex(commit, 40) && is_repository(&self.source))
    }

    /// Its entry in [`KNOWN`], if it has the same weights as one.
    pub fn known(&self) -> Option<&'static Known> {
        KNOWN
            .iter()
            .find(|known| self.sha256.get(WEIGHTS).is_some_and(|hash| hash == known.sha256[1]))
    }

    /// The last part of its repository's or folder's name.
    pub fn name(&self) -> &str {
        self.source.rsplit(['/', '\\']).next().unwrap_or_default()
    }
}

pub(crate) fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Whether it has the form `owner/name`.
pub(crate) fn is_repository(text: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|letter: char| letter.is_ascii_alphanumeric())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    text.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name))
}

/// An encoder that has been tested with moodnet.
#[derive(Debug)]
pub struct Known {
    /// Its short name.
    pub name: &'static str,
    /// What it takes.
    pub input: Input,
    /// Its repository on the hub.
    pub repository: &'static str,
    /// The size of its download.
    pub megabytes: u32,
    /// ISO 639-3 codes of the languages that it reads alike, so that lyrics in one teach them all.
    pub languages: &'static [&'static str],
    revision: &'static str,
    /// In the order of [`Input::files`].
    sha256: &'static [&'static str],
}

impl Known {
    /// The one with this short name or repository.
    pub fn find(name: &str) -> Option<&'static Self> {
        KNOWN.iter().find(|known| {
            [known.name, known.repository].iter().any(|own| own.eq_ignore_ascii_case(name))
        })
    }

    /// Its files.
    pub fn pin(&self) -> Pin {
        let hashes = self.input.files().iter().zip(self.sha256);
        Pin {
            source: self.repository.into(),
            revision: Some(self.revision.into()),
            sha256: hashes.map(|(&file, &hash)| (file.into(), hash.into())).collect(),
        }
    }
}

/// Those of the multilingual encoders' training languages that can be detected.
const FIFTY_LANGUAGES: &[&str] = &[
    "eng", "ara", "bul", "cat", "ces", "cmn", "dan", "deu", "ell", "est", "fin", "fra", "guj",
    "heb", "hin", "hrv", "hun", "hye", "ind", "ita", "jpn", "kat", "kor", "lav", "lit", "mar",
    "mkd", "mya", "nld", "nob", "pes", "pol", "por", "ron", "rus", "slk", "slv", "spa", "srp",
    "swe", "tha", "tur", "ukr", "urd", "vie",
];

/// The encoders with a short name.
pub const KNOWN: &[Known] = &[
    Known {
        name: "whisper-tiny",
        input: Input::Audio,
        repository: "openai/whisper-tiny",
        megabytes: 151,
        languages: &[],
        revision: "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        sha256: &[
            "ffdccec4f3211f4c63310f2b7098f309fe70f3952cedc5e4d11e43f5b2379b98",
            "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
        ],
    },
    Known {
        name: "whisper-base",
        input: Input::Audio,
        repository: "openai/whisper-base",
        megabytes: 290,
        languages: &[],
        revision: "e37978b90ca9030d5170a5c07aadb050351a65bb",
        sha256: &[
            "a153c53883a6799b6f056b4a8d1a515c9926d03994682ba88a7616618d7da0c1",
            "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
        ],
    },
    Known {
        name: "whisper-small",
        input: Input::Audio,
        repository: "openai/whisper-small",
        megabytes: 967,
        languages: &[],
        revision: "973afd24965f72e36ca33b3055d56a652f456b4d",
        sha256: &[
            "e6a2b489da1b5aed65a8eb8d1e7466fa867ad5643a8bc138ba708bd56b2875c4",
            "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
        ],
    },
    Known {
        name: "minilm",
        input: Input::Text,
        repository: "sentence-transformers/all-MiniLM-L6-v2",
        megabytes: 91,
        languages: &[],
        revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        sha256: &[
            "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
            "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
            "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
        ],
    },
    Known {
        name: "mpnet",
        input: Input::Text,
        repository: "sentence-transformers/all-mpnet-base-v2",
        megabytes: 438,
        languages: &[],
        revision: "e8c3b32edf5434bc2275fc9bab85f82640a19130",
        sha256: &[
            "d46a3e04ded82bba22528424480697d394eeda6a27484e08c5bb2bdf5906cfa0",
            "78c0197b6159d92658e319bc1d72e4c73a9a03dd03815e70e555c5ef05615658",
            "b8be2c30ba5dd723a6d5ee26d013da103d5408d92ddcb23747622f9e48f1d842",
        ],
    },
    Known {
        name: "multilingual-minilm",
        input: Input::Text,
        repository: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        megabytes: 480,
        languages: FIFTY_LANGUAGES,
        revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        sha256: &[
            "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
            "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
            "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        ],
    },
    Known {
        name: "multilingual-mpnet",
        input: Input::Text,
        repository: "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
        megabytes: 1121,
        languages: FIFTY_LANGUAGES,
        revision: "4328cf26390c98c5e3c738b4460a05b95f4911f5",
        sha256: &[
            "8b94b5c10efd3c3ca667e5ccd501314eb670cefbf7a465f0a3fc0928a1a0ab87",
            "b5722100700c48b74c9c199c5f39ff9493c94d1497f719e791d4bc3861d7714a",
            "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        ],
    },
];
