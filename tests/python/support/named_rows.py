"""Encoded rows as mappings from column names to values."""


def encode_named_rows(encoder, data):
    names, X = encoder.get_feature_names_out(), encoder.transform(data)
    assert X.has_canonical_format
    return [{names[i]: row[i] for i in row.nonzero()[0]} for row in X.toarray()]
