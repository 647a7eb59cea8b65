BEGIN TRANSACTION;
CREATE TABLE "people" ("id" INTEGER NOT NULL , "age" INTEGER NOT NULL , PRIMARY KEY ("id"), CHECK (age > 0));
INSERT INTO "people" VALUES(1,30);
INSERT INTO "people" VALUES(2,40);
CREATE TABLE "synth_exports" (table_schema VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, release_id VARCHAR(32), claim TEXT NOT NULL, PRIMARY KEY (table_schema, table_name));
INSERT INTO "synth_exports" VALUES('main','people','20270103T021519Z-ea51e2','{"version":1,"owner":"shop","release_id":"20270103T021519Z-ea51e2","identity":"bcabb4f775b8","definition":"df950033e700d19a790ae8f37c0df6c1","columns":["id","age"],"sample":["49acda5b1511","6c38ccaace48"]}');
COMMIT;
