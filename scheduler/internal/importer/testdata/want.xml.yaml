# Imported from sample.xml. Deal with each CHECK, then run `scheduler validate`.
# CHECK: XML does not show @DisallowConcurrentExecution, so overlap is allow; make it queue or skip for
#   the classes that have it

store:
  url: ${REDIS_URL}

calendars:
  "bank holidays": {dates: []}

jobs:
  # Line 28, trigger quarterly: Every 3 months on the 15th at 06:00, from 2027-01-15 06:00:00 (Europe/Berlin)
  # The triggers of bank.statement differ in kind, data or settings, so they are separate jobs.
  # CHECK line 4: a paused placeholder: write the handler pdf-statement to replace
  #   com.example.PDFStatementJob, name it in handler, make the data under env its args, and remove
  #   paused
  # CHECK line 28: the data entry "folder" has ${, written $${ to keep it as text; remove one $ to fill
  #   in a variable
  - name: bank.statement.quarterly
    description: "Statements for Zürich & Bern"
    schedule: "@every 3mo"
    timezone: Europe/Berlin
    start: "2027-01-15T06:00:00+01:00"
    overlap: allow
    misfire: run_once
    on_lost: rerun
    priority: 9
    paused: true
    handler: command
    args:
      run: "echo 'write the handler pdf-statement to replace com.example.PDFStatementJob' >&2; exit 1"
      env:
        folder: "$${archive}/out"
        layout: full

  # Line 17, trigger weekly: At 18:00 on Friday (Europe/Zurich)
  # The triggers of bank.statement differ in kind, data or settings, so they are separate jobs.
  # CHECK line 17: calendar "bank holidays" is empty, because Quartz keeps calendars as Java objects;
  #   fill it in under calendars
  # CHECK line 4: a paused placeholder: write the handler pdf-statement to replace
  #   com.example.PDFStatementJob, name it in handler, make the data under env its args, and remove
  #   paused
  # CHECK line 17: the data entry "folder" has ${, written $${ to keep it as text; remove one $ to fill
  #   in a variable
  - name: bank.statement.weekly
    description: "Statements for Zürich & Bern"
    schedule: "0 0 18 ? * 6"
    dialect: quartz
    timezone: Europe/Zurich
    exclude: ["bank holidays"]
    overlap: allow
    misfire: skip
    on_lost: rerun
    priority: 5
    paused: true
    handler: command
    args:
      run: "echo 'write the handler pdf-statement to replace com.example.PDFStatementJob' >&2; exit 1"
      env:
        folder: "$${archive}/out"
        layout: short
