<?xml version="1.0" encoding="UTF-8"?>
<job-scheduling-data xmlns="http://www.quartz-scheduler.org/xml/JobSchedulingData" version="2.0">
  <schedule>
    <job>
      <name>statement</name>
      <group>bank</group>
      <description>Statements for Zürich &amp; Bern</description>
      <job-class>com.example.PDFStatementJob</job-class>
      <durability>true</durability>
      <recover>true</recover>
      <job-data-map>
        <entry><key>layout</key><value>short</value></entry>
        <entry><key>folder</key><value>${archive}/out</value></entry>
      </job-data-map>
    </job>
    <trigger>
      <cron>
        <name>weekly</name>
        <job-name>statement</job-name>
        <job-group>bank</job-group>
        <calendar-name>bank holidays</calendar-name>
        <misfire-instruction>MISFIRE_INSTRUCTION_DO_NOTHING</misfire-instruction>
        <cron-expression>0 0 18 ? * 6</cron-expression>
        <time-zone>Europe/Zurich</time-zone>
      </cron>
    </trigger>
    <trigger>
      <calendar-interval>
        <name>quarterly</name>
        <job-name>statement</job-name>
        <job-group>bank</job-group>
        <priority>9</priority>
        <job-data-map>
          <entry><key>layout</key><value>full</value></entry>
        </job-data-map>
        <start-time>2027-01-15T06:00:00</start-time>
        <repeat-interval>3</repeat-interval>
        <repeat-interval-unit>MONTH</repeat-interval-unit>
      </calendar-interval>
    </trigger>
  </schedule>
</job-scheduling-data>
