CREATE USER ana;   -- sells in Europe
CREATE USER bo;    -- sells in America
CREATE USER cy;    -- audits, and sees everything
CREATE USER dee;   -- has just joined, and holds nothing

CREATE GROUP sellers WITH USER ana, bo;
CREATE GROUP auditors WITH USER cy;
