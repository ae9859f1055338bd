"""What makes a data set mislead.

`halu data check` needs no model. It prints the data's statistics, and every problem with its place and a code. It
exits 1 if there are errors, 0 if there are only warnings, and 2 if a file cannot be read. Its JSON has `passed`,
`statistics`, `errors` and `warnings`, and each problem has `code`, `message`, `place`, `line` and `user`.

| Error | Meaning |
|---|---|
| `invalid-line`, `invalid-field` | A line or a value cannot be read |
| `no-users`, `no-content` | There is nothing to run on |
| `duplicate-id` | Two users, sessions, messages or points have the same id |
| `dangling-reference` | A link, a question's evidence, or a row's user or session names nothing |
| `later-reference` | It names something that is said only later, such as evidence after its question |
| `circular-link` | Updates go in a circle |
| `conflicting-links` | A point both supersedes and refines the same point |
| `backward-interval` | A point ends before it starts, by its `valid_until` or by its successor's start |
| `overlapping-intervals` | A point's `valid_until` is after the start of the point that supersedes it |

| Warning | Meaning |
|---|---|
| `superseded-evidence` | A question's evidence has been superseded by the time that it is asked |
| `invalid-evidence` | Its evidence has expired, is not yet true, or is a distractor |
| `unsupported-point` | The user does not seem to have said a point, so no system could extract it |
| `overlapping-intervals` | A `subject` has two values of one `attribute` at once. Each attribute is named once |
| `conflicting-links` | A point updates a distractor |
| `session-order` | A session is dated earlier than the one before it |
| `empty-session`, `missing-image` | A session has no messages, or an image's file is not there |
| `few-updates` | There are too few updates to gate on |
| `no-questions` | There are no questions, so retrieval and answering will not be measured |
| `type-spelling` | One type is spelt in different letter cases |
| `memories-in-prompt` | Memories were taken out of users' messages |
| `no-content` | Some traces have no words of a user |
| `one-user` | A log names no user, or ids that differ in letter case were taken for one user |
| `no-time` | A conversation has no time, so its user's conversations stay in file order |
| `unused-column`, `skipped-row`, `skipped-sheet` | That part of a sheet or workbook was not read |
| `empty-sheet` | A sheet has a header and no rows |

Superseded or invalid evidence is right for a question about a change or a plan. For a question about the past, give
`as_of`.

A point is unsupported if one of its numbers, or over three quarters of its words, is in no user turn of its
session. This goes by words alone, so it also flags some paraphrases.
"""
