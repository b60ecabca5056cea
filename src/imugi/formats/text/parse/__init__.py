"""The parser of the text form: functions over one `Parser`, a file for each part of the syntax."""
