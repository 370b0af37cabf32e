// The page of a report. Strings from `report` are shown as they are: Typst reads no markup in them.
#let report = json(bytes(sys.inputs.report))
#let detail = report.details.to-dict()
#let (muted, rule, accent, alarm) = (rgb("#57646e"), rgb("#aeb7bf"), rgb("#14657b"), rgb("#a8321f"))
#let tones = (caution: (rgb("#835400"), rgb("#fbf0d6")), alarm: (alarm, rgb("#fbe7e3")))

// No name goes into the file's properties, which viewers keep in their history.
#set document(title: report.title)
// Typst carries this font itself. For a letter that it lacks, any of the machine's fonts is used.
#set text(font: "Libertinus Serif", size: 11pt, ligatures: false)
#set par(leading: 0.7em, spacing: 0.8em)
// A word too long for the line would otherwise run off the page.
#show regex("[!-~]{40,}"): word => word.text.clusters().map(box).join()
#set page(
  paper: "a4",
  margin: (x: 22mm, top: 22mm, bottom: 26mm),
  // A page that strays from the others must still say whose it is.
  footer: context {
    set text(size: 8pt, fill: muted)
    line(length: 100%, stroke: 0.4pt + rule)
    grid(
      columns: (1fr, auto),
      column-gutter: 12pt,
      (detail.at("Patient", default: "Record number"), detail.at("Record number")).map(box).join([ · ]),
      [#report.standing · #report.issue · Page #counter(page).display("1 of 1", both: true)],
    )
  },
  foreground: if report.is_retracted {
    rotate(-35deg, text(size: 80pt, weight: 700, fill: alarm.transparentize(88%))[RETRACTED])
  },
)
#show heading.where(level: 1): set text(size: 17pt, weight: 600)
#show heading.where(level: 2): it => block(above: 16pt, below: 8pt, sticky: true, {
  text(size: 8.5pt, weight: 600, tracking: 0.3pt, upper(it.body))
})

#heading(report.title)
#let column-of(details) = grid(
  columns: (auto, 1fr),
  column-gutter: 12pt,
  row-gutter: 8pt,
  ..details.map(((label, value)) => (text(fill: muted, label), value)).flatten(),
)
#block(width: 100%, above: 12pt, inset: (y: 10pt), stroke: (top: 1.2pt + accent, bottom: 0.4pt + rule), grid(
  columns: (1fr, 1fr),
  column-gutter: 12pt,
  ..report.details.chunks(calc.ceil(report.details.len() / 2)).map(column-of),
))

#let words(part) = for row in part.lines {
  set text(dir: if row.is_right_to_left { rtl } else { ltr })
  block(width: 100%, spacing: 0.8em, par(for (piece, is_withdrawn) in row.pieces {
    // The words are for readers that see no strokes: a screen reader, or a search.
    if is_withdrawn { text(fill: muted)[\[Withdrawn: #strike(piece)\]] } else if part.is_void { strike(piece) } else { piece }
  }))
}

#for part in report.blocks {
  let (ink, paper) = if part.tone == none { (accent, none) } else { tones.at(part.tone) }
  let label = if part.is_void { part.label + " (retracted)" } else { part.label }
  let body = text(fill: ink, heading(level: 2, label)) + words(part)
  if paper == none { body } else { block(width: 100%, above: 14pt, inset: 10pt, radius: 3pt, fill: paper, body) }
}

#block(above: 22pt, text(weight: 600, report.signature))
#if sys.inputs.spelled != "" {
  text(size: 8pt, fill: alarm)[A mark such as \[U+1200\] stands for a character that the server has no font for. The text export shows it.]
}
