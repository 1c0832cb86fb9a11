<resources><string name="app_name">$APP_NAME$</string></resources>
