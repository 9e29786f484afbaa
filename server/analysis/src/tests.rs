use crate::{Analysis, NotText, Prose, Reader};

const REPORT: &str = "The harbour opened in May. Ships came to the harbour from the north, and the ships \
    brought salt. Dr. Lund didn't like the café.\n\nIt rained. The harbour closed when the salt ran out.\n";

fn analyse(bytes: impl AsRef<[u8]>) -> Analysis {
    let mut prose = Prose::default();
    prose.add(bytes.as_ref()).unwrap();
    Analysis::new(Reader::new(prose, usize::MAX)).unwrap()
}

fn csv(analysis: &Analysis) -> String {
    analysis.word_index_csv().collect()
}

fn top(analysis: &Analysis, limit: usize) -> Vec<(&str, usize)> {
    analysis.top_terms(limit).iter().map(|term| (term.term, term.count)).collect()
}

#[test]
fn counts_words_sentences_and_terms() {
    let analysis = analyse(REPORT);
    assert_eq!((analysis.words(), analysis.unique_words(), analysis.sentences()), (34, 24, 5));
    assert_eq!(top(&analysis, 3), [("harbour", 3), ("ships", 2), ("salt", 2)]);
    assert!(csv(&analysis).starts_with("\u{FEFF}word,count,first_sentence\r\nthe,7,1\r\nharbour,3,1\r\n"));
}

#[test]
fn a_summary_prefers_prose_to_a_table() {
    let table = "| harbour | ships | salt | north | May |\n\n";
    let summary = analyse(format!("{table}{REPORT}")).summary().concat();
    assert!(summary.contains("harbour") && !summary.contains('|'), "{summary}");
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let clean = analyse(REPORT);
    let utf16: Vec<u8> = format!("\u{FEFF}{REPORT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [
        REPORT.replace('\n', "\r\n"),
        REPORT.replace('\n', "\r"),
        REPORT.replace(" the ", "\r\n  the "),
        REPORT.replace(' ', "\u{A0}\t "),
        REPORT.replace('é', "e\u{301}"),
        format!("\u{FEFF}\n\n{}", REPORT.trim_end()),
    ];
    for bytes in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        let analysis = analyse(bytes);
        assert_eq!((csv(&analysis), analysis.summary()), (csv(&clean), clean.summary()));
    }
    assert_eq!(csv(&analyse(REPORT.to_uppercase().replace('\'', "’"))), csv(&clean));
}

#[test]
fn finds_terms_in_any_script() {
    for (text, term, count) in [
        ("东京是日本的首都。东京的人口很多。我们在东\n京工作。", "东京", 3),
        ("私は図書館へ行きます。京都の春は美しい。京都には寺が多い。", "京都", 2),
        ("ฉันชอบกินข้าวและเขาก็ปลูกข้าวที่บ้าน", "ข้าว", 2),
        ("Река течёт на юг, и река не замерзает.", "река", 2),
        ("الكتاب في البيت. هذا هو الكتاب.", "الكتاب", 2),
        ("The war was long, and the war was lost.", "war", 2),
        ("Es war kalt und der Hafen war leer. Die Stadt war am Hafen.", "hafen", 2),
    ] {
        assert_eq!(top(&analyse(text), 1), [(term, count)], "{text}");
    }
}

#[test]
fn the_summary_quotes_telling_sentences_once_and_in_order() {
    let text = "It is so. Solar panels cut energy costs. We were there. Solar panels cut energy costs. \
        That was all. Wind farms supply wind energy at night.";
    assert_eq!(
        analyse(text).summary().concat(),
        "Solar panels cut energy costs. Wind farms supply wind energy at night."
    );
}

#[test]
fn the_trend_follows_a_term_through_the_text() {
    let analysis = analyse("apple ".repeat(60) + &"pear ".repeat(40));
    let trend = analysis.trend(2, 4);
    let rows: Vec<_> = trend.iter().map(|at| (at.position, at.counts[0].count, at.counts[1].count)).collect();
    assert_eq!(rows, [(25, 25, 0), (50, 25, 0), (75, 10, 15), (100, 0, 25)]);
}

#[test]
fn steps_and_blocks_lose_nothing() {
    let analysis = analyse(REPORT.replace('\n', " ").repeat(5000));
    assert_eq!((analysis.words(), analysis.unique_words(), analysis.sentences()), (34 * 5000, 24, 5 * 5000));
}

#[test]
fn a_long_run_with_no_spaces_is_never_cut_inside_a_word() {
    for unit in ["ฉันชอบกินข้าวและเขาก็ปลูกข้าวที่บ้าน", "东京是日本的首都我们在东京工作人口很多"]
    {
        let (once, often) = (analyse(unit), analyse(unit.repeat(2000)));
        assert_eq!((often.words(), often.unique_words()), (once.words() * 2000, once.unique_words()));
    }
}

#[test]
fn a_text_with_no_punctuation_is_one_sentence_with_a_short_summary() {
    for unit in ["word ", "ข้าว", "东京", "x"] {
        let analysis = analyse(unit.repeat(200_000));
        assert_eq!(analysis.sentences(), 1);
        assert!(analysis.summary().concat().len() < 5000);
    }
}

#[test]
fn a_text_with_no_words_has_empty_results() {
    for text in ["", " \n", "?! --"] {
        let analysis = analyse(text);
        assert_eq!((analysis.words(), analysis.sentences()), (0, 0));
        assert!(analysis.summary().is_empty() && analysis.trend(5, 20).is_empty());
    }
}

#[test]
fn says_what_a_file_is_if_it_is_not_plain_text() {
    for (bytes, expected) in [
        (&b"\x89PNG\r\n\x1a\n"[..], NotText::Image("png")),
        (b"PK\x03\x04\0\0", NotText::OtherFormat("zip")),
        (b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1\0\0", NotText::Document("doc")),
        (br"{\rtf1\ansi Ships came.}", NotText::Document("rtf")),
        (b"\xEF\xBB\xBF\r\n{\\rtf1 Ships came.}", NotText::Document("rtf")),
        (b"%PDF-1.4\n1 0 obj", NotText::Document("pdf")),
        (b"%PDF-1.7\n%\xE2\xE3\xCF\xD3\n", NotText::Document("pdf")),
        (b"%!PS-Adobe-3.0", NotText::Document("ps")),
        (b"BMW caf\xE9\r\n", NotText::OtherEncoding),
        (b"\x01\x02\0\xFF", NotText::Unknown),
    ] {
        assert_eq!(Prose::default().add(bytes), Err(expected));
    }
    assert_eq!(analyse(r"BMW files begin with %PDF-1 or {\rtf").sentences(), 1);
}

#[test]
fn quotes_the_first_sentences_that_use_each_top_term() {
    let analysis = analyse("Otters swim. Eels hide. OTTERS hunt eels. Otters sleep. Otters play.");
    let quotes = analysis.quotes();
    assert_eq!((&*quotes[0].term, &*quotes[1].term), ("otters", "eels"));
    assert_eq!(quotes[0].sentences, ["Otters swim.", "OTTERS hunt eels.", "Otters sleep."]);
    assert_eq!(quotes[1].sentences, ["Eels hide.", "OTTERS hunt eels."]);
}

#[test]
fn no_cell_of_the_index_is_a_formula() {
    let csv = csv(&analyse("=SUM(A1) +cmd @name -2 1,000"));
    assert!(csv.lines().all(|line| !line.starts_with(['=', '+', '@', '-'])));
    assert!(csv.contains("\"1,000\",1,1"));
    let mut cell = String::new();
    crate::analysis::push_text_cell(&mut cell, "=A(\"x\")");
    assert_eq!(cell, "\"'=A(\"\"x\"\")\"");
}
