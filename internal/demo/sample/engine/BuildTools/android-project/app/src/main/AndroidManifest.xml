<manifest xmlns:android="http://schemas.android.com/apk/res/android" android:versionCode="$VERSION_CODE$" android:versionName="$VERSION_NAME$">
    <application android:label="$APP_NAME$" android:icon="@mipmap/ic_launcher">
$ANDROID_MANIFEST_META_DATA$
        <activity android:name=".FOnlineActivity" android:screenOrientation="$SCREEN_ORIENTATION$" />
    </application>
</manifest>
