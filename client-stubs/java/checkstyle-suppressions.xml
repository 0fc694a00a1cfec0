<?xml version="1.0"?>
<!DOCTYPE suppressions PUBLIC "-//Checkstyle//DTD SuppressionFilter Configuration 1.2//EN"
  "https://checkstyle.org/dtds/suppressions_1_2.dtd">
<suppressions>
  <!-- A switch without a default is how the compiler checks that it has every case. -->
  <suppress checks="MissingSwitchDefault"/>
  <!-- A setter that is named after a field of the protos needs no second description. -->
  <suppress checks="MissingJavadocMethod"/>
</suppressions>
