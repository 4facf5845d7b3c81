#!/bin/sh
echo "exported the orders up to $SOLOCRON_SCHEDULED_AT"
