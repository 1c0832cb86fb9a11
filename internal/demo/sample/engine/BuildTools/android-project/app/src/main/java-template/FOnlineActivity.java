package $PACKAGE$;

public class FOnlineActivity {
    static final String CONFIG = "$CONFIG$";
    static final String RESOURCES = $RESOURCE_DIRECTORY$;
}
