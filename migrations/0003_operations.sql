-- Who a user is at an OpenID Connect provider. Only issuer and subject together name a person.
CREATE TABLE identities (
    issuer text,
    subject text,
    user_id bigint NOT NULL REFERENCES users,
    PRIMARY KEY (issuer, subject),
    UNIQUE (user_id, issuer)
);
