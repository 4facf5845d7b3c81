<?xml version="1.0" encoding="UTF-8"?>
<job-scheduling-data xmlns="http://www.quartz-scheduler.org/xml/JobSchedulingData" version="2.0">
  <schedule>
    <job>
      <name>invoice</name>
      <group>billing</group>
      <description>Send the day's invoices</description>
      <job-class>com.example.billing.InvoiceJob</job-class>
      <durability>true</durability>
      <recover>true</recover>
      <job-data-map>
        <entry><key>region</key><value>eu</value></entry>
        <entry><key>dueDays</key><value>30</value></entry>
      </job-data-map>
    </job>
    <trigger>
      <cron>
        <name>weekdays</name>
        <job-name>invoice</job-name>
        <job-group>billing</job-group>
        <misfire-instruction>MISFIRE_INSTRUCTION_FIRE_ONCE_NOW</misfire-instruction>
        <cron-expression>0 0 6 ? * 2-6</cron-expression>
        <time-zone>Europe/Berlin</time-zone>
      </cron>
    </trigger>
  </schedule>
</job-scheduling-data>
