CREATE USER `hana@acme.com`;
CREATE USER `ana@acme.com`;
CREATE USER `ivy@acme.com`;
CREATE USER `cal@acme.com`;
CREATE USER `sam@acme.com`;

CREATE GROUP stewards WITH USER `sam@acme.com`;
CREATE GROUP hr WITH USER `hana@acme.com`;
CREATE GROUP analysts WITH USER `ana@acme.com`;
CREATE GROUP interns WITH USER `ivy@acme.com`;
CREATE GROUP curators WITH USER `cal@acme.com`;

-- For a survey of the summer programme.
CREATE GROUP people_analytics WITH GROUP hr;
ALTER GROUP people_analytics ADD GROUP interns;
